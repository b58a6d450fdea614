// Times hand-written CUDA and CUB. Each argument is WORK:COUNT:SETS, and each way of doing that
// work gives one line of JSON. bench/compare.py builds and runs this.

#include <cstdio>
#include <map>
#include <sstream>
#include <stdexcept>

#include "peers.cuh"

namespace peers {
namespace {

Request parse_request(const std::string& text) {
  Request request{.text = text};
  std::istringstream fields(text);
  char separator = 0;
  std::getline(fields, request.work, ':');
  fields >> request.count >> separator >> request.sets;
  if (!fields || !fields.eof() || separator != ':' || request.sets < 1 || request.count < 1 ||
      request.count > INT32_MAX) {
    throw std::invalid_argument("expected WORK:COUNT:SETS, as in argmax:262144:1");
  }
  return request;
}

void serve(const Request& request) {
  const std::map<std::string, void (*)(const Request&)> works{
      {"read", measure_read},
      {"write", measure_write},
      {"copy", measure_copy},
#ifndef ONLY_CEILINGS
      {"argmax", measure_argmax},
      {"sort", measure_sort},
      {"sort_blocks", measure_sort_blocks},
      {"argsort", measure_argsort},
      {"launch", measure_launch},
#endif
  };
  const auto work = works.find(request.work);
  if (work == works.end()) throw std::invalid_argument("there is no such work");
  work->second(request);
}

}  // namespace
}  // namespace peers

int main(int argc, char** argv) {
  if (argc < 2) {
    std::fprintf(stderr, "usage: %s WORK:COUNT:SETS...\n", argv[0]);
    return 2;
  }
  int status = 0;
  for (int i = 1; i < argc; ++i) {
    try {
      peers::serve(peers::parse_request(argv[i]));
    } catch (const std::exception& error) {
      std::fprintf(stderr, "peers: %s: %s\n", argv[i], error.what());
      status = 1;
    }
  }
  return status;
}
