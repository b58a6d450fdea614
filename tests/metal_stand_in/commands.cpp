// Queues, command buffers, encoders and fences. Work runs as late as it may, and whatever nothing
// orders runs in reverse. A broken rule of encoding fails the command buffer, with the reason.

#include <algorithm>
#include <chrono>

#include "metal_stand_in/dispatch.h"
#include "metal_stand_in/foundation.h"

namespace lanewise::stand_in {
namespace {

enum Status : UInteger { not_enqueued = 0, committed = 2, completed = 4, failed = 5 };

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// The part of a command buffer that the GPU has.
struct Job {
  void run() {
    if (status != committed) return;
    for (const std::shared_ptr<Job>& earlier : std::exchange(awaited, {})) earlier->run();
    start_time = now();
    if (controls().quirks.failing_commands) error = "Caused GPU Timeout Error";
    for (const std::vector<Dispatch>& unordered : std::exchange(stages, {})) {
      for (auto dispatch = unordered.rbegin(); dispatch != unordered.rend() && !error; ++dispatch) {
        error = dispatch->run();
      }
    }
    end_time = now();
    status = error ? failed : completed;
  }

  Status status = not_enqueued;
  std::vector<std::shared_ptr<Job>> awaited;
  std::vector<std::vector<Dispatch>> stages;  ///< With a barrier between each two.
  std::optional<std::string> error;
  double start_time = 0;
  double end_time = 0;
};

struct Fence final : Object {
  Fence();

  std::shared_ptr<Job> updater;
};

struct Queue final : Object {
  Queue();
  Object* command_buffer();
  void run_all() {
    std::vector<std::shared_ptr<Job>> jobs = std::exchange(unfinished, {});
    std::ranges::reverse(jobs);
    for (const std::shared_ptr<Job>& job : jobs) job->run();
  }

  std::vector<std::shared_ptr<Job>> unfinished;
};

struct CommandBuffer final : Object {
  explicit CommandBuffer(Queue* its_queue);
  Object* encoder(UInteger dispatch_type);

  void commit() {
    if (is_encoding) die("a command buffer is committed while an encoder is open");
    if (job->status != not_enqueued) die("a command buffer is committed twice");
    job->status = committed;
    queue->unfinished.push_back(job);
  }
  void wait() {
    if (job->status == not_enqueued) die("a wait for an uncommitted command buffer never ends");
    if (job->status == committed) queue->run_all();
  }
  UInteger status() {
    constexpr int patience = 8;
    if (job->status == committed && ++polls > patience) queue->run_all();
    return job->status;
  }
  Object* error() {
    return job->status == failed ? make<Error>(*job->error)->autorelease() : nullptr;
  }
  double start_time() { return job->start_time; }
  double end_time() { return job->end_time; }

  std::shared_ptr<Queue> queue;
  std::shared_ptr<Job> job = std::make_shared<Job>();
  bool is_encoding = false;
  int polls = 0;
};

class Encoder final : public Object {
 public:
  Encoder(CommandBuffer* buffer, bool is_concurrent);
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;
  ~Encoder() override {
    if (buffer_) die("an encoder is released without endEncoding");
  }

  void set_pipeline(Object* pipeline) { state_.pipeline = hold(expect<Pipeline>(pipeline)); }
  void set_buffer(Object* buffer, UInteger offset, UInteger slot) {
    state_.bindings[slot] = {hold(expect<Buffer>(buffer)), offset};
  }
  void set_bytes(const std::byte* bytes, UInteger length, UInteger slot) {
    state_.bindings[slot] = {.bytes = {bytes, bytes + length}};
  }
  void set_threadgroup_bytes(UInteger length, UInteger slot) {
    if (slot != 0) die("the stand-in has only threadgroup slot 0");
    state_.threadgroup_bytes = length;
  }
  void dispatch(Size groups, Size threads) {
    state_.groups = groups;
    state_.threads = threads;
    if (!job().error) job().error = state_.objection();
    job().stages.back().push_back(state_);
    if (!is_concurrent_) job().stages.emplace_back();
  }
  void barrier(UInteger scope) {
    if ((scope & 1) != 0) job().stages.emplace_back();
  }
  void wait_for_fence(Object* fence) {
    if (const auto& updater = expect<Fence>(fence)->updater) job().awaited.push_back(updater);
  }
  void update_fence(Object* fence) { expect<Fence>(fence)->updater = open_buffer().job; }
  void end() {
    open_buffer().is_encoding = false;
    buffer_ = nullptr;
    state_ = {};
  }

 private:
  CommandBuffer& open_buffer() const {
    if (!buffer_) die("an encoder is used after endEncoding");
    return *buffer_;
  }
  Job& job() const { return *open_buffer().job; }

  std::shared_ptr<CommandBuffer> buffer_;
  bool is_concurrent_;
  Dispatch state_;
};

Class* const fence_class = define_class("MTLFence", {});
Class* const queue_class =
    define_class("MTLCommandQueue", {{"commandBuffer", method<&Queue::command_buffer>()}});
Class* const command_buffer_class =
    define_class("MTLCommandBuffer",
                 {{"computeCommandEncoderWithDispatchType:", method<&CommandBuffer::encoder>()},
                  {"commit", method<&CommandBuffer::commit>()},
                  {"waitUntilCompleted", method<&CommandBuffer::wait>()},
                  {"status", method<&CommandBuffer::status>()},
                  {"error", method<&CommandBuffer::error>()},
                  {"GPUStartTime", method<&CommandBuffer::start_time>()},
                  {"GPUEndTime", method<&CommandBuffer::end_time>()}});
Class* const encoder_class = define_class(
    "MTLComputeCommandEncoder",
    {{"setComputePipelineState:", method<&Encoder::set_pipeline>()},
     {"setBuffer:offset:atIndex:", method<&Encoder::set_buffer>()},
     {"setBytes:length:atIndex:", method<&Encoder::set_bytes>()},
     {"setThreadgroupMemoryLength:atIndex:", method<&Encoder::set_threadgroup_bytes>()},
     {"dispatchThreadgroups:threadsPerThreadgroup:", method<&Encoder::dispatch>()},
     {"memoryBarrierWithScope:", method<&Encoder::barrier>()},
     {"waitForFence:", method<&Encoder::wait_for_fence>()},
     {"updateFence:", method<&Encoder::update_fence>()},
     {"endEncoding", method<&Encoder::end>()}});

Fence::Fence() : Object(fence_class) {}
Queue::Queue() : Object(queue_class) {}

CommandBuffer::CommandBuffer(Queue* its_queue)
    : Object(command_buffer_class), queue(hold(its_queue)) {}

Encoder::Encoder(CommandBuffer* buffer, bool is_concurrent)
    : Object(encoder_class), buffer_(hold(buffer)), is_concurrent_(is_concurrent) {
  job().stages.emplace_back();
}

Object* Queue::command_buffer() { return make<CommandBuffer>(this)->autorelease(); }

Object* CommandBuffer::encoder(UInteger dispatch_type) {
  if (std::exchange(is_encoding, true) || job->status != not_enqueued)
    die("an encoder is made while another is open, or after the commit");
  return make<Encoder>(this, dispatch_type == 1)->autorelease();
}

}  // namespace

Object* new_command_queue() { return make<Queue>(); }
Object* new_fence() { return make<Fence>(); }

}  // namespace lanewise::stand_in
