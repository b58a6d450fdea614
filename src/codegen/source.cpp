#include "codegen/source.h"

#include "codegen/c_family/cuda_dialect.h"
#include "codegen/c_family/metal_dialect.h"
#include "codegen/c_family/printer.h"
#include "codegen/llvm/module.h"

namespace lanewise::codegen {

Source emit(const ir::Function& lowered, const Target& target) {
  if (target.language == SourceLanguage::llvm) return emit_llvm(lowered, target);
  return {target.language == SourceLanguage::cuda ? print_c(lowered, CudaDialect(lowered))
                                                  : print_c(lowered, MetalDialect(lowered)),
          entry_name(lowered.signature)};
}

std::string entry_name(const ir::Signature& signature) { return "lanewise_" + signature.name; }

}  // namespace lanewise::codegen
