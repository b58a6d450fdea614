#pragma once

#include <set>

#include "codegen/c_family/dialect.h"

namespace lanewise::codegen {

/// Metal Shading Language 3.1, to be compiled without fast math. Each view has a buffer slot, in
/// order, and the slot after them has the other arguments as one struct. All shared arrays lie in
/// threadgroup slot 0.
class MetalDialect final : public CDialect {
 public:
  explicit MetalDialect(const ir::Function& function);

  std::string heading(const ir::Interface& interface) const override;
  std::vector<std::string> prologue(const ir::Interface& interface) const override;
  std::string shared_array(const ir::Symbol& array, const std::string& name) const override;
  std::string vector_type(ir::Type type) const override;
  std::string make_vector(ir::Type type, const std::string& elements) const override;
  std::string launch_value(const ir::Node& leaf) const override;
  std::string intrinsic(const ir::Node& node, const std::vector<CValue>& in) const override;
  std::string load(const ir::Node& node, const CAddress& address) const override;
  std::string store(const ir::Node& node, const CAddress& address,
                    const CValue& value) const override;
  std::string atomic(const ir::Node& node, const CAddress& address, const std::vector<CValue>& in,
                     const std::string& result) const override;
  std::string extension(const CExtension& call) const override;

 private:
  std::vector<std::string> parameters(const ir::Interface& interface) const;
  std::string qualifiers(const ir::Symbol& buffer) const;
  std::string place(ir::Type type, const CAddress& address, std::string_view constness) const;

  const ir::Function& function_;
  std::set<const ir::Node*> orders_views_;
};

}  // namespace lanewise::codegen
