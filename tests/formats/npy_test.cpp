#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <lanewise/base/error.h>
#include <lanewise/formats/npy.h>

#include "formats/files.h"

namespace lanewise {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

std::string version_1_file(const std::string& header, const std::string& data = "") {
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' + header +
         data;
}

std::string file_of_shape(const std::string& shape, const std::string& data = "") {
  return version_1_file("{'descr': '|u1', 'fortran_order': False, 'shape': " + shape + "}\n", data);
}

auto throws(ErrorCode code, const std::string& cause) {
  return testing::Throws<Error>(AllOf(testing::Property(&Error::code, code),
                                      testing::Property(&Error::what, HasSubstr(cause))));
}

class Npy : public FileTest {
 protected:
  HostArray read(const std::string& bytes) const { return read_npy(make_file("x.npy", bytes)); }

  void expect_damaged(const std::string& bytes, const std::string& cause) const {
    EXPECT_THAT([&] { read(bytes); }, AllOf(throws(ErrorCode::bad_format, cause),
                                            throws(ErrorCode::bad_format, "x.npy")));
  }
};

TEST_F(Npy, EveryDtypeAndShapeComesBack) {
  for (const DType dtype : all_dtypes) {
    for (const Dims& shape : {Dims{}, Dims{0}, Dims{7}, Dims{2, 0, 3}, Dims{3, 1, 5}}) {
      HostArray array(dtype, shape);
      for (size_t i = 0; i < array.bytes().size(); ++i) {
        array.bytes()[i] = static_cast<std::byte>(dtype == boolean ? i % 2 : 37 * i + 11);
      }
      write_npy(folder / "x.npy", array);
      const HostArray back = read_npy(folder / "x.npy");
      EXPECT_EQ(back.dtype(), dtype);
      EXPECT_EQ(back.shape(), shape);
      EXPECT_TRUE(std::ranges::equal(back.bytes(), array.bytes()));
    }
  }
}

TEST_F(Npy, AHeaderTooLongForVersion1IsWrittenAsVersion2) {
  const Dims shape(std::vector<int64_t>(30'000, 1));
  write_npy(folder / "x.npy", HostArray(f32, shape));
  EXPECT_EQ(contents_of(folder / "x.npy")[6], 2);
  EXPECT_EQ(read_npy(folder / "x.npy").shape(), shape);
}

TEST_F(Npy, ReadsHeadersOfPython2AndOfOtherWriters) {
  for (const char* header : {
           "{'descr': '<u1', 'fortran_order': False, 'shape': (1L, 3L), }      \n",
           "{u'descr': u'|u1', u'fortran_order': False, u'shape': (1, 3)}\n",
           R"({"shape":(1,3,),"fortran_order":True,"descr":"u1"})",
           " { 'descr' : '=u1' ,\n\t'fortran_order' : False , 'shape' : ( 1 , 3 ) } ",
       }) {
    const HostArray array = read(version_1_file(header, "abc"));
    EXPECT_EQ(array.shape(), (Dims{1, 3})) << header;
    EXPECT_THAT(array.to_vector<uint8_t>(), ElementsAre('a', 'b', 'c')) << header;
  }
}

TEST_F(Npy, AFileCutAnywhereIsRefused) {
  const std::string whole = file_of_shape("(2, 3)", "abcdef");
  for (size_t size = 1; size < whole.size(); ++size) {
    expect_damaged(whole.substr(0, size), "cut short");
  }
}

TEST_F(Npy, AChangedHeaderByteIsRefusedOrHarmless) {
  const std::string whole = file_of_shape("(2, 3)", "abcdef");
  for (size_t position = 0; position < whole.size() - 6; ++position) {
    for (const char byte : std::string_view("\0\xff 09-,:'\"(){}[Lu", 17)) {
      std::string changed = whole;
      changed[position] = byte;
      try {
        EXPECT_EQ(read(changed).shape(), (Dims{2, 3})) << changed;
      } catch (const Error& error) {
        EXPECT_THAT(error.code(), testing::AnyOf(ErrorCode::bad_format, ErrorCode::unsupported));
      }
    }
  }
}

TEST_F(Npy, DamageIsNamed) {
  expect_damaged(file_of_shape("(-1,)"), "an extent from 0");
  expect_damaged(file_of_shape("(99999999999999999999,)"), "an extent from 0");
  expect_damaged(file_of_shape("(2.5,)"), "found \".5");
  expect_damaged(file_of_shape("(4294967296, 4294967296)"), "no array can have the shape");
  expect_damaged(file_of_shape("(0, 4294967296, 4294967296)"), "no array can have the shape");
  expect_damaged(file_of_shape("(1,), 'shape': (2,)"), "'shape' twice");
  expect_damaged(file_of_shape("(1,), 'colour': 3"), "unknown key 'colour'");
  expect_damaged(file_of_shape("(2,)", "abc"), "goes on after the 2 bytes");
  expect_damaged(version_1_file("{'descr': '|u1', 'shape': ()}", "a"), "lacks 'fortran_order'");
  expect_damaged(std::string("\x93NUMPY\x02\x00\xff\xff\xff\xff", 12), "4294967295 bytes long");
}

// No machine could allocate this petabyte, so any other error would show an attempt to.
TEST_F(Npy, AHugeClaimedShapeAllocatesNothing) {
  const std::string bytes = file_of_shape("(1000000000000000,)", "abc");
  expect_damaged(bytes, "only 3 follow");

  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  ASSERT_EQ(write(ends[1], bytes.data(), bytes.size()), std::ssize(bytes));
  close(ends[1]);
  EXPECT_THAT([&] { read_npy(fmt::format("/dev/fd/{}", ends[0])); },
              throws(ErrorCode::bad_format, "only 3 follow"));
  close(ends[0]);
}

TEST_F(Npy, ALaterVersionIsUnsupported) {
  std::string bytes = file_of_shape("()", "a");
  bytes[6] = 4;
  EXPECT_THAT([&] { read(bytes); }, throws(ErrorCode::unsupported, "version is 4.0"));
}

TEST_F(Npy, WhatCannotBeOpenedIsAnIoError) {
  EXPECT_THAT([&] { read_npy(folder / "absent.npy"); },
              throws(ErrorCode::io, "absent.npy: No such file"));
  EXPECT_THAT([&] { read_npy(folder); }, throws(ErrorCode::io, "directory"));
}

}  // namespace
}  // namespace lanewise
