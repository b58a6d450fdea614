#include "cli/profile_options.h"

#include <cstdio>

#include <lanewise/runtime/profiler.h>

#include "cli/output.h"
#include "cli/parsed_option.h"
#include "formats/output_file.h"

namespace lanewise::cli {

void ProfileOptions::add_to(CLI::App& command) {
  command.add_flag("--profile", prints_, "Time each launch, and print a table to standard error");
  add_parsed_option(command, "--profile-trace", "Time each launch, and save a trace for Perfetto",
                    [this](const std::string& path) {
                      OutputFile::check_writable(path);
                      trace_file_ = path;
                    })
      ->type_name("FILE");
}

void ProfileOptions::around(const std::function<void()>& work) const {
  if (!prints_ && !trace_file_) return work();
  Profiler profiler;
  work();
  const Profile profile = profiler.stop();
  std::fflush(stdout);
  if (prints_) write_remark(profile.to_string());
  if (trace_file_) write_file(*trace_file_, profile.trace());
}

}  // namespace lanewise::cli
