#include "ops/view_form.h"

#include "ops/axes.h"
#include "runtime/layout.h"

namespace lanewise::ops {

ViewForm ViewForm::of(const Tensor& tensor) {
  ViewForm form = unaligned(tensor);
  form.is_aligned = form.layout == Layout::rows && runtime::row_alignment(tensor) >= 16;
  return form;
}

ViewForm ViewForm::unaligned(const Tensor& tensor) {
  return {tensor.dtype(), has_unit_stride(tensor) ? Layout::rows : Layout::strided, false};
}

}  // namespace lanewise::ops
