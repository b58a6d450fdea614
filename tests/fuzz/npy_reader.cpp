#include <algorithm>
#include <optional>

#include <lanewise/formats/npy.h>

#include "formats/npy_header.h"
#include "fuzz/memory_file.h"
#include "fuzz/reader.h"

namespace lanewise::fuzz {
namespace {

std::string elements(int count) {
  std::string bytes;
  for (int i = 0; i < count; ++i) bytes += static_cast<char>(37 * i);
  return bytes;
}

std::string file_with(char version, const std::string& header, int data_bytes) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(header.size());
  return std::string(npy_magic) + version + '\0' + length + header + elements(data_bytes);
}

std::vector<std::string> seeds() {
  std::vector<std::string> files{
      file_with(1, "{'descr':'>i2','fortran_order':True,'shape':(2,3,1,2)}", 24),
      file_with(1, "{u'descr': u'<f4', u'fortran_order': False, u'shape': (1L,)}\n", 4),
      file_with(1, "{'descr':'u1','fortran_order':True,'shape':(2,1,1,1,1,1,1,35)}", 70),
      file_with(2, R"({"shape": (), "fortran_order": False, "descr": ">f8"})", 8),
      file_with(3, "{'descr':'|b1','fortran_order':True,'shape':(0,9999999999)}", 0)};
  for (const DType dtype : all_dtypes) {
    files.push_back(npy_preamble(dtype, {2, 3}) + elements(6 * size_of(dtype)));
  }
  return files;
}

std::optional<HostArray> load(const MemoryFile& file, size_t file_bytes) {
  std::optional<HostArray> array;
  is_accepted(file_bytes, [&] { array = read_npy(file.path()); });
  return array;
}

bool are_same(const std::optional<HostArray>& a, const std::optional<HostArray>& b) {
  if (!a || !b) return !a && !b;
  return a->dtype() == b->dtype() && a->shape() == b->shape() &&
         std::ranges::equal(a->bytes(), b->bytes());
}

bool check_npy(std::string_view bytes) {
  const std::optional<HostArray> array = load(MemoryFile::regular(bytes), bytes.size());
  if (bytes.size() <= MemoryFile::max_pipe_bytes) {
    require(are_same(array, load(MemoryFile::pipe(bytes), bytes.size())),
            "a pipe gives what a file does");
  }
  if (!array) return false;

  require(array->bytes().size() < bytes.size(), "the elements come from the file");
  const auto is_truth = [](std::byte byte) { return byte <= std::byte{1}; };
  require(array->dtype() != boolean || std::ranges::all_of(array->bytes(), is_truth),
          "a bool is 0 or 1");
  const MemoryFile written = MemoryFile::regular("");
  write_npy(written.path(), *array);
  require(are_same(array, load(written, bytes.size())), "what is written comes back");
  return true;
}

}  // namespace

Reader npy_reader() { return {"npy", seeds, check_npy}; }

}  // namespace lanewise::fuzz
