#pragma once

#include <set>

#include "codegen/c_family/dialect.h"

namespace lanewise::codegen {

/// CUDA C++ that needs no header and no compiler flag beyond the architecture.
class CudaDialect final : public CDialect {
 public:
  explicit CudaDialect(const ir::Function& function);

  std::string heading(const ir::Interface& interface) const override;
  std::vector<std::string> prologue(const ir::Interface& interface) const override;
  std::string shared_array(const ir::Symbol& array, const std::string& name) const override;
  std::string vector_type(ir::Type type) const override;
  std::string make_vector(ir::Type type, const std::string& elements) const override;
  std::string launch_value(const ir::Node& leaf) const override;
  std::string intrinsic(const ir::Node& node, const std::vector<CValue>& in) const override;
  std::string before_widening(const CValue& value) const override;
  std::string load(const ir::Node& node, const CAddress& address) const override;
  std::string store(const ir::Node& node, const CAddress& address,
                    const CValue& value) const override;
  std::string atomic(const ir::Node& node, const CAddress& address, const std::vector<CValue>& in,
                     const std::string& result) const override;
  std::string extension(const CExtension& call) const override;
  std::string pin(const CValue& variable) const override;

 private:
  const ir::Signature& signature_;
  std::set<int> kept_apart_;  // Views whose loads the compiler must not merge with others.
};

}  // namespace lanewise::codegen
