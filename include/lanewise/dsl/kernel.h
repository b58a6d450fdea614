#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>

#include <lanewise/base/dims.h>
#include <lanewise/dsl/view.h>
#include <lanewise/ir/kernel_def.h>
#include <lanewise/ir/target.h>

namespace [[gnu::visibility("default")]] lanewise {

/// What a kernel assumes of a tensor argument. Every launch is checked against it.
struct ViewSpec {
  /// With rank 1 and a contiguous layout, a contiguous tensor of any rank is accepted as flat.
  int rank = 1;
  Layout layout = Layout::contiguous;
  /// The alignment of every row's first element in bytes: a power of two up to 16. 0 means that of
  /// one element.
  int alignment = 0;
  /// For an output, the name of an earlier view that may be the very same tensor.
  std::string_view may_alias;
};

/// The kernel being traced. It declares the parameters, the arrays and the launch contract.
class Kernel {
 public:
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;

  /// The kernel that this host thread is tracing, for helpers that declare arrays of their own.
  static Kernel& current(SourceLocation where = SourceLocation::here());

  const Target& target() const;

  /// Sets the type of extents, strides and `global_id`: i32, the default, or i64 for tensors that
  /// span more than 2^31 - 2^24 elements. It must come before the first view.
  void index_type(DType dtype, SourceLocation where = SourceLocation::here());

  // Parameters. A name is a C identifier, by which the launch passes the argument.

  View in(std::string_view name, DType dtype, const ViewSpec& spec = {},
          SourceLocation where = SourceLocation::here());
  View out(std::string_view name, DType dtype, const ViewSpec& spec = {},
           SourceLocation where = SourceLocation::here());
  View inout(std::string_view name, DType dtype, const ViewSpec& spec = {},
             SourceLocation where = SourceLocation::here());
  Val scalar(std::string_view name, DType dtype, SourceLocation where = SourceLocation::here());

  // Arrays. They are aligned to 16 bytes, and start with unspecified contents.

  /// Shared memory, with one array per group (thread block).
  View shared(std::string_view name, DType dtype, const Dims& shape,
              SourceLocation where = SourceLocation::here());
  /// Dynamic shared memory, sized by `LaunchShape::shared_bytes`. A kernel may have one such array.
  /// Its extent is unknown to the kernel, and reads as 0.
  View dynamic_shared(std::string_view name, DType dtype,
                      SourceLocation where = SourceLocation::here());
  /// Local memory, with one array per thread. Unlike a vector, it can be indexed at run time.
  View private_array(std::string_view name, DType dtype, const Dims& shape,
                     SourceLocation where = SourceLocation::here());

  // The launch contract.

  /// Fixes the group size (threads per block) to any number up to the target's limit. Without this,
  /// each launch chooses one.
  void threads(int count, SourceLocation where = SourceLocation::here());
  /// Lets each launch choose a group size of at most `count`.
  void max_threads(int count, SourceLocation where = SourceLocation::here());
  /// The group size, if it has been fixed.
  std::optional<int> fixed_threads() const;
  /// A hint to use few enough registers for `count` groups to fit a multiprocessor, like the second
  /// argument of `__launch_bounds__`.
  void resident_groups(int count, SourceLocation where = SourceLocation::here());

  /// Makes each `size` consecutive groups along x a thread block cluster, of up to 8. The grid must
  /// be a multiple of it. Above 1, it needs `Target::has_async_units`.
  void cluster(int size, SourceLocation where = SourceLocation::here());

  /// Refuses, with this message, any launch for which the condition is false. The host evaluates
  /// it, so it may use only extents, strides, scalars, `group_size` and `group_count`.
  void require(const Operand& condition, std::string message);

  // For profiles. These change no code, and repeated calls add up. The host evaluates the count at
  // each launch, so it may use what `require` may. Its i32 arithmetic is done in 64 bits.

  /// States the floating-point operations of a whole launch. An FMA counts as two.
  void flops(const Operand& count);
  /// States the bytes that a whole launch reads and writes, in place of the sizes of its views.
  void bytes(const Operand& count);

  /// Documents the grid to launch and the parameters' meaning. It changes no code. `KernelInfo`
  /// passes the text on to those who launch the generated source without the runtime.
  void describe_launch(std::string text);

  /// Labels a trace-time choice, and returns `is_taken`. It changes no code. The IR and the check
  /// device's reports list the labels that were taken.
  bool variant(std::string_view name, bool is_taken);

 private:
  friend class dsl::Trace;

  explicit Kernel(dsl::Trace& trace) : trace_(trace) {}

  View declare_view(std::string_view name, DType dtype, Access access, const ViewSpec& spec,
                    SourceLocation where);

  dsl::Trace& trace_;
};

namespace dsl {

class TracedBody : public KernelDef::Body {
 public:
  explicit TracedBody(std::string_view name) : name_(name) {}

  std::string_view name() const final { return name_; }
  ir::Function trace(const Target& target) const final;

 private:
  virtual void build(Kernel& kernel) const = 0;

  std::string name_;
};

template <class Spec>
class BodyWithSpec final : public TracedBody {
 public:
  using Function = void (*)(Kernel&, const Spec&);

  BodyWithSpec(std::string_view name, Function function, const Spec& spec)
      : TracedBody(name), function_(function), spec_(spec) {}

  const void* family() const override { return reinterpret_cast<const void*>(function_); }
  bool has_same_spec(const Body& relative) const override {
    return typeid(relative) == typeid(*this) &&
           static_cast<const BodyWithSpec&>(relative).spec_ == spec_;
  }
  std::shared_ptr<const Body> copy() const override {
    return std::make_shared<BodyWithSpec>(*this);
  }

 private:
  void build(Kernel& kernel) const override { function_(kernel, spec_); }

  Function function_;
  Spec spec_;
};

}  // namespace dsl

/// Defines the kernel that `function` builds for a spec, which is its compile-time constants. A
/// device traces and compiles it once per distinct spec, so it is cheap to call this before every
/// launch. The function must depend only on the spec and the target. For each function, a device
/// caches the 512 most recently used kernels, besides those that the program still holds.
template <std::equality_comparable Spec>
KernelDef define_kernel(std::string_view name, void (*function)(Kernel&, const Spec&),
                        const std::type_identity_t<Spec>& spec) {
  return KernelDef(std::make_shared<dsl::BodyWithSpec<Spec>>(name, function, spec));
}

/// The kernel that a closure builds. Each call makes a new kernel, which is traced at its first
/// launch, so keep the result.
KernelDef define_kernel(std::string_view name, std::function<void(Kernel&)> function);

}  // namespace lanewise
