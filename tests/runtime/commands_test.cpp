// Recording, submitting and replaying.

#include <future>

#include <lanewise/runtime/graph.h>

#include "runtime/affine.h"
#include "runtime/shorthand.h"
#include "support/numbers.h"

namespace lanewise {
namespace {

TEST(Commands, RunInOrderAndOnlyOnceSubmitted) {
  const Tensor x = upload(counting(3));
  const Tensor copied = poisoned(i32, {5});
  Commands commands(device());
  record_affine(commands, x, 2, 1);
  commands.copy(x, copied.slice(0, 1, 4));
  commands.zero(x.slice(0, 0, 1));
  record_affine(commands, x, 10, 3);
  EXPECT_EQ(values(x), counting(3));
  EXPECT_EQ(commands.kernels().size(), 2);

  const Submission submission = commands.submit();
  commands.submit().wait();
  EXPECT_TRUE(submission.is_done());
  EXPECT_TRUE(commands.kernels().empty());
  EXPECT_THAT(values(x), ElementsAre(3, 33, 53));
  EXPECT_THAT(values(copied), ElementsAre(poison, 1, 3, 5, poison));
}

TEST(Commands, RunInTheOrderOfSubmission) {
  const Tensor x = upload<int32_t>({1});
  Commands first(device());
  Commands second(device());
  record_affine(second, x, 10, 0);
  record_affine(first, x, 1, 1);
  first.submit();
  Commands moved = std::move(second);
  moved.submit();
  EXPECT_EQ(x.item<int32_t>(), 20);
}

TEST(Commands, CatchAReadOfAResultBeforeTheSubmit) {
  const Tensor result = Tensor::empty(device(), i32, {2});
  Commands commands(device());
  commands.zero(result);
  EXPECT_THAT(refusal_of([&] { values(result); }), HasSubstr("call submit() first"));
  commands.submit();
  EXPECT_THAT(values(result), Each(0));
}

TEST(Commands, KeepDroppedTensorsAlive) {
  const Tensor result = poisoned(i32, {1000});
  Commands commands(device());
  commands.copy(upload(counting(1000)), result);
  const Tensor recorded_meanwhile = poisoned(i32, {1000});
  commands.submit();
  const Tensor made_in_flight = poisoned(i32, {1000});
  EXPECT_EQ(values(result), counting(1000));
}

TEST(Commands, CopyAndZeroLargeTensorsToTheByte) {
  const std::vector<uint8_t> bytes = counting<uint8_t>(3'000'001, 1);
  const Tensor copied = poisoned(u8, {3'000'003});
  Commands commands(device());
  commands.copy(upload(bytes), copied.slice(0, 1, 3'000'002));
  commands.zero(copied.slice(0, 7, 1'000'000));
  commands.submit();
  std::vector<uint8_t> expected(3'000'003, 0x5a);
  std::ranges::copy(bytes, expected.begin() + 1);
  std::fill(expected.begin() + 7, expected.begin() + 1'000'000, 0);
  EXPECT_TRUE(copied.to_vector<uint8_t>() == expected);
}

TEST(Commands, RefuseABadCopy) {
  const Tensor x = upload(counting(4));
  Commands commands(device());
  EXPECT_THAT(refusal_of([&] { commands.copy(x, poisoned(f32, {4})); }), HasSubstr("'to' is f32"));
  EXPECT_THAT(refusal_of([&] { commands.copy(x.slice(0, 0, 2), x.slice(0, 1, 3)); }),
              HasSubstr("overlap"));
  EXPECT_THAT(refusal_of([&] { commands.zero(x.flipped(0)); }), HasSubstr("must be contiguous"));
}

TEST(Commands, FromSeveralThreadsAreInFlightTogether) {
  constexpr int rounds = 200;
  const Tensor common = upload<int64_t>({0});
  const auto work = [&](int shift) {
    const Tensor own = Tensor::zeros(device(), i64, {500});
    std::vector<Submission> submissions;
    for (int round = 0; round < rounds; ++round) {
      Commands commands(device());
      const Tensor scratch = commands.scratch(i64, {500});
      commands.copy(own, scratch);
      record_affine(commands, scratch, 1, shift);
      commands.copy(scratch, own);
      record_affine(commands, common, 1, 1);
      submissions.push_back(commands.submit());
    }
    for (const Submission& submission : submissions) submission.wait();
    return own.to_vector<int64_t>();
  };
  std::vector<std::future<std::vector<int64_t>>> results;
  for (int i = 0; i < 4; ++i) results.push_back(std::async(std::launch::async, work, i));
  for (int i = 0; i < 4; ++i) EXPECT_THAT(results[i].get(), Each(i * rounds));
  EXPECT_EQ(common.item<int64_t>(), 4 * rounds);
}

TEST(Commands, AreTimedOnlyOnRequest) {
  Commands commands(device());
  record_affine(commands, upload(counting(100000)), 2, 1);
  const Graph graph(commands);
  EXPECT_GT(graph.replay({.timed = true}).seconds(), 0);
  record_affine(commands, upload(counting(100000)), 2, 1);
  const Submission timed = commands.submit({.timed = true});
  const double seconds = timed.seconds();
  EXPECT_GT(seconds, 0);
  EXPECT_THAT(refusal_of([&] { commands.submit().seconds(); }), HasSubstr("{.timed = true}"));
  EXPECT_EQ(timed.seconds(), seconds);
}

TEST(Scratch, IsReusedOnceDroppedAndOnlyByItsOwnList) {
  Commands commands(device());
  Tensor first = commands.scratch(f32, {1000});
  const void* address = first.data();
  commands.zero(first);
  EXPECT_NE(commands.scratch(f32, {2000}).data(), address);
  EXPECT_NE(commands.scratch(f32, {10}).data(), address);
  first = Tensor();
  EXPECT_NE(Commands(device()).scratch(f32, {1000}).data(), address);
  EXPECT_NE(commands.zeroed_scratch(f32, {1000}).data(), address);
  EXPECT_EQ(commands.scratch(u8, {3000}).data(), address);
}

TEST(Scratch, ThatIsZeroedStartsAsZerosAndGoesBackAtTheSubmit) {
  const Tensor seen = poisoned(i32, {64});
  const int64_t before = device().memory_stats().in_use;
  for (int round = 0; round < 2; ++round) {
    poisoned(i32, {64});
    Commands commands(device());
    commands.copy(commands.zeroed_scratch(i32, {64}), seen);
    commands.submit();
    EXPECT_THAT(values(seen), Each(0));
    EXPECT_EQ(device().memory_stats().in_use, before);
  }
}

TEST(Scalars, OfEveryDtypeComeAsNumbersOrInTensors) {
  const std::vector<DType> dtypes = device_dtypes();
  const auto name = [](DType dtype) { return "in_" + std::string(name_of(dtype)); };
  const KernelDef kernel = define_kernel("scalars", [&](Kernel& k) {
    k.threads(1);
    const View out = k.out("y", u64);
    for (size_t i = 0; i < dtypes.size(); ++i) {
      const Val value = k.scalar(name(dtypes[i]), dtypes[i]);
      const DType word = unsigned_of_size(size_of(dtypes[i]));
      out.store(i, cast(is_float(dtypes[i]) ? bitcast(value, word) : cast(value, word), u64));
    }
  });
  const std::vector<double> numbers{1, -2, -300, -7e4, -5e9, 200, 6e4, 4e9, 1e19, .5, -3, .25, .1};
  std::vector<std::string> names;
  std::vector<Bits> expected;
  std::vector<Tensor> tensors;
  for (size_t i = 0; i < dtypes.size(); ++i) {
    names.push_back(name(dtypes[i]));
    expected.push_back(*Scalar(numbers[i]).bits_as(dtypes[i]));
    tensors.push_back(upload_bits(dtypes[i], {0, expected[i]}).at(0, 1));
  }
  for (const size_t every : {1, 2, 100}) {
    const Tensor y = poisoned(u64, {std::ssize(dtypes)});
    std::vector<Argument> arguments{{"y", y}};
    for (size_t i = 0; i < dtypes.size(); ++i) {
      arguments.push_back((i + 1) % every == 0 ? Argument(names[i], tensors[i])
                                               : Argument(names[i], numbers[i]));
    }
    Commands commands(device());
    commands.launch(kernel, {1}, arguments);
    commands.submit();
    EXPECT_EQ(download_bits(y), expected);
  }
}

TEST(Graphs, ReadTheirTensorsAtEachReplay) {
  const Tensor x = upload(counting(2));
  const Tensor shift = upload<int32_t>({0});
  Commands commands(device());
  record_affine(commands, x, 10, shift);
  record_affine(commands, shift, 1, 1);
  const Graph graph(commands);
  commands.submit();
  EXPECT_EQ(values(x), counting(2));

  for (int i = 0; i < 3; ++i) graph.replay();
  shift.write<int32_t>()[0] = 9;
  graph.replay().wait();
  EXPECT_THAT(values(x), ElementsAre(129, 10129));
}

TEST(Graphs, KeepTheirTensorsScratchAndKernelsAlive) {
  const Tensor result = Tensor::empty(device(), i32, {100});
  const int64_t before = device().memory_stats().in_use;
  std::optional<Graph> graph;
  {
    Commands commands(device());
    const Tensor scratch = commands.scratch(i32, {100});
    commands.copy(upload(counting(100)), scratch);
    commands.launch(define_kernel("closure", [](Kernel& k) { affine(k, i32); }), {2},
                    {{"x", scratch}, {"scale", 1}, {"shift", 5}});
    commands.copy(scratch, result);
    graph = Graph(commands);
  }
  launch([](Kernel& k) { affine(k, i32); }, {1},
         {{"x", poisoned(i32, {1})}, {"scale", 1}, {"shift", 5}});
  {
    const std::array others{poisoned(i32, {100}), poisoned(i32, {100})};
    graph->replay();
    graph.reset();
    for (const Tensor& other : others) EXPECT_THAT(values(other), Each(poison));
  }
  EXPECT_EQ(values(result), counting(100, 5));
  EXPECT_EQ(device().memory_stats().in_use, before);
}

TEST(Graphs, MayBeEmpty) {
  Commands commands(device());
  const Submission submission = Graph(commands).replay();
  submission.wait();
  EXPECT_TRUE(submission.is_done());
}

}  // namespace
}  // namespace lanewise
