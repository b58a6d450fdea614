#include "codegen/source.h"

#include "base/fail.h"
#include "codegen/c_family/cuda_dialect.h"
#include "codegen/c_family/printer.h"
#include "codegen/llvm/module.h"

namespace lanewise::codegen {

Source emit(const ir::Function& lowered, const Target& target) {
  switch (target.language) {
    case SourceLanguage::cuda:
      return {print_c(lowered, CudaDialect(lowered)), entry_name(lowered.signature)};
    case SourceLanguage::llvm: return emit_llvm(lowered, target);
    case SourceLanguage::metal: break;
  }
  fail(ErrorCode::unsupported,
       "Lanewise cannot write Metal source; the metal target serves only to check a kernel's IR "
       "against Metal's limits");
}

std::string entry_name(const ir::Signature& signature) { return "lanewise_" + signature.name; }

}  // namespace lanewise::codegen
