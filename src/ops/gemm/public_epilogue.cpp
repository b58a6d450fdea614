// `Epilogue`, and the checked view of a `Site` that its function gets.

#include <algorithm>

#include <lanewise/dsl.h>
#include <lanewise/ops/epilogue.h>

#include "base/fail.h"
#include "dsl/trace.h"
#include "ops/gemm/site.h"

namespace lanewise {
namespace {

[[noreturn]] void reject_use(const Operand& at, const std::string& problem) {
  dsl::Trace::at(at).reject(problem);
}

/// A number, a `Var` or a `Val` as a `Val`.
Val value_from(const Operand& operand) { return select(true, operand, operand); }

/// Checks a store, and gives the mask of the elements that take part in it.
Val stored_elements(const ops::gemm::Site& site, const std::optional<View>& out,
                    const std::vector<Val>& indices, const Operand& values, const Operand& mask) {
  if (!out) reject_use(values, "this epilogue returns its values; only one that stores may write");
  if (std::ssize(indices) != out->rank()) {
    reject_use(values, fmt::format("'out' has {} axes, but the epilogue gives {} indices",
                                   out->rank(), indices.size()));
  }
  std::vector<Val> masks{site.exists()};
  const auto checked = [&](const Val& part) {
    if (part.width() == 1 || part.width() == masks[0].width()) return part;
    reject_use(values, fmt::format("the site has {} elements, but the epilogue stores with {}; an "
                                   "epilogue with one result for each pair needs 'halves'",
                                   masks[0].width(), part.width()));
  };
  checked(value_from(values));
  masks.push_back(masks.back() & checked(value_from(mask)));
  for (int axis = 0; const Val& index : indices) {
    if (!is_integer(index.dtype()))
      reject_use(values, fmt::format("an index must be an integer, but is {}", index.dtype()));
    const DType wide = size_of(index.dtype()) == 8 || site.row().dtype() == i64 ? i64 : i32;
    const DType word = unsigned_of_size(size_of(wide));
    masks.push_back(masks.back() &
                    (cast(cast(checked(index), wide), word) < cast(out->extent(axis++), word)));
  }
  return masks.back();
}

}  // namespace

Val EpilogueSite::row() const { return site_.row(); }
Val EpilogueSite::column() const { return site_.column(); }

std::pair<Val, Val> EpilogueSite::pairs(const Operand& values) const {
  const Val all = value_from(values);
  if (all.width() == 1) return {all, all};
  const auto [even, odd] = site_.pairs(all);
  return {even, odd};
}

Val EpilogueSite::interleave(const Operand& even, const Operand& odd) const {
  const auto spread = [&](const Val& half) {
    return half.width() == 1 ? splat(half, std::max(site_.column().width() / 2, 1)) : half;
  };
  return site_.interleave({spread(value_from(even)), spread(value_from(odd))});
}

void EpilogueSite::store(const std::vector<Val>& indices, const Operand& values,
                         const Operand& mask) const {
  const Val wanted = stored_elements(site_, out_, indices, values, mask);
  site_.scatter(out_.value(), indices, value_from(values), wanted);
}

void EpilogueSite::combine(const std::vector<Val>& indices, const Operand& values, Combine combine,
                           const Operand& mask) const {
  const Val wanted = stored_elements(site_, out_, indices, values, mask);
  const DType dtype = out_.value().dtype();
  if (size_of(dtype) < 4 || (is_float(dtype) && combine != Combine::add)) {
    reject_use(values, fmt::format("combine() needs an 'out' of 32-bit or 64-bit integers, or of "
                                   "f32 or f64 for an add, but it holds {}",
                                   dtype));
  }
  site_.combine(out_.value(), indices, value_from(values), combine, wanted);
}

Epilogue::Epilogue(Function function) {
  if (!function) return;
  function_ = Definition<SiteFunction<Val>>(
      [function = std::move(function)](const EpilogueSite& /*site*/, const Val& sums,
                                       const std::vector<Val>& in) { return function(sums, in); });
}

Epilogue Epilogue::at_site(SiteFunction<Val> function, const EpilogueOptions& options) {
  if (!function) refuse("Epilogue: the function is empty");
  Epilogue epilogue;
  epilogue.function_ = Definition(std::move(function));
  epilogue.is_elementwise_ = false;
  epilogue.halves_ = options.halves;
  return epilogue;
}

Epilogue Epilogue::storing(SiteFunction<void> function, const EpilogueOptions& options) {
  if (!function) refuse("Epilogue: the function is empty");
  Epilogue epilogue = at_site(
      [function = std::move(function)](const EpilogueSite& site, const Val& sums,
                                       const std::vector<Val>& in) {
        function(site, sums, in);
        return sums;
      },
      options);
  epilogue.stores_ = true;
  return epilogue;
}

}  // namespace lanewise
