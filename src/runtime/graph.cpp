#include <lanewise/runtime/graph.h>

#include "runtime/device_state.h"
#include "runtime/recording.h"

namespace lanewise {

struct Graph::State {
  explicit State(Commands& commands) : device(commands.device()) {
    runtime::Backend& backend = *device.state().backend;
    runtime::Recording& list = commands.recording();
    if (list.needs_log()) list.use_log(*(log = std::make_shared<runtime::MessageLog>(backend)));
    enqueue = backend.make_replay(list.work);
    recording = std::move(commands.recording_);
  }

  Device device;
  std::shared_ptr<runtime::MessageLog> log;
  std::function<void()> enqueue;
  std::unique_ptr<runtime::Recording> recording;
  mutable std::atomic_flag has_run;
};

Graph::Graph(Commands& commands) : state_(std::make_shared<State>(commands)) {}

Submission Graph::replay(SubmitOptions options) const {
  Submission submission =
      state_->device.state().queue.submit(state_->device, options, state_->log, state_->enqueue);
  if (!state_->has_run.test_and_set()) state_->recording->note_enqueued();
  return submission;
}

}  // namespace lanewise
