// The engine's thread takes the GIL only to run a user's callback. So anything that may wait for
// that thread, even a destructor, releases the GIL first.

#include <chrono>
#include <memory>
#include <optional>
#include <stdexcept>
#include <tuple>
#include <utility>

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "base/fail.h"
#include "bindings/arguments.h"
#include "bindings/generation.h"
#include "bindings/shutdown.h"
#include "bindings/unlocked.h"
#include "bindings/waker.h"
#include "engine/named_options.h"

namespace lanewise::python {
namespace {

using namespace nb::literals;

/// An `Engine` or a `Request`. Dropping the last of them joins the engine's thread.
template <class T>
class EngineHandle {
 public:
  explicit EngineHandle(T value) : value_(std::make_unique<T>(std::move(value))) {}
  EngineHandle(EngineHandle&&) noexcept = default;
  EngineHandle& operator=(EngineHandle&&) = delete;
  ~EngineHandle() {
    // During shutdown the thread may be stopped for good in a callback, so it is left to the exit.
    if (Py_IsInitialized() == 0) std::ignore = value_.release();
    if (!value_) return;
    const Unlocked unlocked;
    value_.reset();
  }

  T* operator->() const { return value_.get(); }

 private:
  std::unique_ptr<T> value_;
};

using OwnEngine = EngineHandle<Engine>;
using OwnRequest = EngineHandle<Request>;

struct SharedWaker {
  std::shared_ptr<Waker> waker = std::make_shared<Waker>();
};

bool& is_in_callback() {
  thread_local bool flag = false;
  return flag;
}

/// `function` gives false if the user's callback has raised. Python keeps that exception itself,
/// since a `python_error` can be raised only once.
PieceCallback callback_of(nb::object function) {
  const std::shared_ptr<PyObject> held(function.release().ptr(), [](PyObject* object) {
    stop_rather_than_unwind();
    const Locked locked;
    Py_DECREF(object);
  });
  return [held](const ReplyPiece& piece) {
    stop_rather_than_unwind();
    const Locked locked;
    is_in_callback() = true;
    const nb::object went_well = nb::steal(PyObject_CallOneArg(held.get(), tuple_of(piece).ptr()));
    is_in_callback() = false;
    if (!went_well.is_valid()) PyErr_WriteUnraisable(held.get());
    if (went_well.ptr() != Py_True) refuse("the request's callback has raised an exception");
  };
}

void refuse_in_callback(const char* what) {
  if (is_in_callback())
    throw std::runtime_error(
        fmt::format("a callback runs on the engine's thread, and cannot {}", what));
}

Request::Event request_event(bool is_end) {
  return is_end ? Request::Event::end : Request::Event::piece;
}

bool has_happened(const OwnRequest& self, bool is_end) {
  return self->wait_for(request_event(is_end), std::chrono::seconds(0));
}

void bind_request(nb::module_& core) {
  nb::class_<SharedWaker>(core, "Waker")
      .def(nb::init<>())
      .def("fileno", [](const SharedWaker& self) { return self.waker->fileno(); })
      .def("take", [](const SharedWaker& self) { return self.waker->take(); });
  nb::class_<OwnRequest>(core, "Request")
      .def("has_happened", has_happened)
      .def("wait",
           [](const OwnRequest& self, bool is_end, double seconds) {
             if (has_happened(self, is_end)) return true;
             refuse_in_callback("wait for a request");
             const Unlocked unlocked;
             return self->wait_for(request_event(is_end), std::chrono::duration<double>(seconds));
           })
      .def("notify",
           [](const OwnRequest& self, bool is_end, const SharedWaker& shared, int64_t key) {
             self->notify(request_event(is_end), [waker = shared.waker, key] { waker->wake(key); });
           })
      // It gives () if no piece is ready, and None after the last. The GIL keeps another thread
      // from taking the piece between the two calls.
      .def("take",
           [](const OwnRequest& self) -> nb::object {
             if (!has_happened(self, false)) return nb::tuple();
             const std::optional<ReplyPiece> piece = self->next();
             return piece ? tuple_of(*piece) : nb::none();
           })
      .def("result",
           [](const OwnRequest& self) {
             nb::list all;
             for (const Completion& each : self->result()) all.append(tuple_of(each));
             return all;
           })
      .def("cancel",
           [](const OwnRequest& self) {
             const Unlocked unlocked;
             self->cancel();
           })
      .def("stop_reason", [](const OwnRequest& self,
                             int64_t index) { return stop_reason_name(self->stop_reason(index)); })
      .def("prompt_tokens", [](const OwnRequest& self) { return self->prompt_tokens(); })
      .def("cached_tokens", [](const OwnRequest& self) { return self->cached_tokens(); });
}

void make_engine(OwnEngine* place, const Model& model, const Model* draft,
                 const nb::dict& keywords) {
  const EngineOptions options = engine::engine_options(
      CallArguments("Engine", keywords, model.device()).named_values(), draft);
  const Unlocked unlocked(model.device());
  new (place) OwnEngine(Engine(model, options));
}

OwnRequest submit_request(const OwnEngine& self, const Prompt& prompt, const nb::dict& keywords,
                          const nb::object& function) {
  const GenerateOptions options = generate_options_of(self->model(), keywords);
  PieceCallback callback = function.is_none() ? nullptr : callback_of(function);
  const Unlocked unlocked;
  return OwnRequest(self->submit(prompt, options, std::move(callback)));
}

}  // namespace

void bind_engine(nb::module_& core) {
  bind_request(core);
  nb::class_<OwnEngine>(core, "Engine")
      .def("__init__", make_engine, "model"_a, "draft"_a.none(), "arguments"_a)
      .def("context", [](const OwnEngine& self) { return self->context(); })
      .def("statistics",
           [](const OwnEngine& self) {
             const EngineStatistics s = self->statistics();
             return nb::make_tuple(s.running, s.waiting, s.cache_tokens, s.used_tokens, s.requests,
                                   s.steps, s.prompt_tokens, s.cached_tokens, s.generated_tokens,
                                   s.draft_tokens, s.accepted_tokens, s.preemptions);
           })
      .def("submit", submit_request, "prompt"_a, "arguments"_a, "callback"_a.none())
      .def("close", [](const OwnEngine& self) {
        refuse_in_callback("close an engine");
        const Unlocked unlocked;
        self->close();
      });
}

}  // namespace lanewise::python
