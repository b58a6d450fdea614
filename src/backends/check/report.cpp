#include "backends/check/report.h"

#include <filesystem>
#include <fstream>

#include "base/fail.h"
#include "ir/message.h"

namespace lanewise::check {
namespace {

/// The line of source as a compiler quotes it, or nothing if the file is not at hand.
std::string quote(const ir::Origin& origin) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(origin.file, ignored)) return "";
  std::ifstream file(origin.file);
  std::string line;
  for (int number = 0; number < origin.line; ++number) {
    if (!std::getline(file, line)) return "";
  }
  line.erase(0, line.find_first_not_of(" \t"));
  line.erase(line.find_last_not_of(" \r") + 1);
  return fmt::format("\n{:>8} | {}", origin.line, line);
}

}  // namespace

Report::Report(const Run& run, int instruction, std::string_view fault)
    : run_(run), text_(run.program.function.heading(origin_of(instruction)).append(fault)) {}

int Report::origin_of(int instruction) const {
  return run_.program.instructions[instruction].node->origin;
}

Report& Report::add(const Actor& actor, std::string_view deed) {
  const ir::Function& function = run_.program.function;
  const int origin = origin_of(actor.instruction);
  text_ +=
      fmt::format("\n  thread {} of {} {} at {}", actor.thread,
                  ir::group_name(run_.position_of(actor.group)), deed, function.place_of(origin));
  if (origin >= 0) text_ += quote(function.origins[origin]) + function.callers(origin);
  return *this;
}

Report& Report::note(std::string_view text) {
  text_ += fmt::format("\n  note: {}", text);
  return *this;
}

Error Report::error() const {
  const std::string variant = run_.program.function.signature.variant();
  return {ErrorCode::kernel_fault,
          variant.empty() ? text_ : text_ + "\n  note: the variant is " + variant};
}

std::string name_of(const ir::Symbol& symbol) {
  std::string_view kind = "tensor";
  if (symbol.kind == ir::SymbolKind::shared_array) kind = "shared array";
  if (symbol.kind == ir::SymbolKind::private_array) kind = "private array";
  return fmt::format("{} '{}'", kind, symbol.name);
}

std::string_view verb_of(ir::Op access, bool writes) {
  switch (access) {
    case ir::Op::load: return "loads";
    case ir::Op::store: return "stores";
    case ir::Op::atomic_load: return "atomically loads";
    case ir::Op::atomic_store: return "atomically stores";
    case ir::Op::load_matrices: return "loads a matrix from";
    case ir::Op::store_matrices: return "stores a matrix to";
    case ir::Op::multiply_async: return "starts a product of";
    case ir::Op::copy_async: return writes ? "starts a copy to" : "starts a copy from";
    case ir::Op::load_box: return writes ? "starts to load a box to" : "starts to load a box from";
    case ir::Op::store_box:
      return writes ? "starts to store a box to" : "starts to store a box from";
    case ir::Op::init_phases: return "initialises";
    case ir::Op::arrive:
    case ir::Op::arrive_remote: return "arrives at";
    case ir::Op::wait_phase: return "waits at";
    default: return "atomically updates";
  }
}

std::string_view call_of(ir::Op op) {
  switch (op) {
    case ir::Op::wait_multiplies: return "wait_for_multiplies";
    case ir::Op::arrive_remote: return "arrive_in";
    case ir::Op::set_registers: return "split_roles";
    default: return ir::info(op).name;
  }
}

}  // namespace lanewise::check
