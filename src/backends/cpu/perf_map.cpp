#include "backends/cpu/perf_map.h"

#if defined(__linux__)

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.h"
#include "base/environment.h"

namespace lanewise::cpu {
namespace {

/// The entry of that index in a table of the object file, which the linker has found sound.
template <class Entry>
Entry elf_entry(std::string_view object, size_t table, size_t index) {
  Entry entry{};
  object.copy(reinterpret_cast<char*>(&entry), sizeof entry, table + index * sizeof entry);
  return entry;
}

struct CodeSection {
  uint64_t symbol_offset;
  uint64_t bytes;
};

/// The section that holds `symbol`. A kernel's helper functions are in it too.
std::optional<CodeSection> section_of(std::string_view object, std::string_view symbol) {
  const auto header = elf_entry<Elf64_Ehdr>(object, 0, 0);
  const auto section = [&](size_t i) { return elf_entry<Elf64_Shdr>(object, header.e_shoff, i); };
  for (size_t i = 0; i < header.e_shnum; ++i) {
    const Elf64_Shdr table = section(i);
    if (table.sh_type != SHT_SYMTAB) continue;
    const char* names = &object.at(section(table.sh_link).sh_offset);
    for (size_t j = 0; j < table.sh_size / sizeof(Elf64_Sym); ++j) {
      const auto entry = elf_entry<Elf64_Sym>(object, table.sh_offset, j);
      if (symbol == names + entry.st_name)
        return CodeSection{entry.st_value, section(entry.st_shndx).sh_size};
    }
  }
  return std::nullopt;
}

}  // namespace

bool wants_perf_map() {
  if (const auto chosen = environment_number("LANEWISE_PERF_MAP", 0, 1)) return *chosen == 1;
  return environment("PERF_BUILDID_DIR").has_value();  // perf sets it for the command that it runs.
}

void add_to_perf_map(std::string_view object, std::string_view symbol, const void* address,
                     std::string_view name) {
  const std::optional<CodeSection> code = section_of(object, symbol);
  if (!code) return;
  // Append, because Python and other JIT compilers write to the same file. Anyone can create files
  // in /tmp, so take only a plain one of our own.
  constexpr int flags = O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
  const std::string path = fmt::format("/tmp/perf-{}.map", getpid());
  const Descriptor file(above_standard_streams(open(path.c_str(), flags, S_IRUSR | S_IWUSR)));
  struct stat status{};
  if (fstat(file.number(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid())
    return;
  const uintptr_t start = reinterpret_cast<uintptr_t>(address) - code->symbol_offset;
  const std::string line = fmt::format("{:x} {:x} {}\n", start, code->bytes, name);
  std::ignore = write(file.number(), line.data(), line.size());
}

}  // namespace lanewise::cpu

#else

bool lanewise::cpu::wants_perf_map() { return false; }

void lanewise::cpu::add_to_perf_map(std::string_view /*object*/, std::string_view /*symbol*/,
                                    const void* /*address*/, std::string_view /*name*/) {}

#endif
