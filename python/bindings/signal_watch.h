#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <thread>

#include "errors.h"

namespace foveal::python {

// Lets Ctrl-C stop a call that runs without the GIL.
class SignalWatch {
 public:
  // For Context::interrupted. On the calling thread it runs Python's signal handlers now and then.
  bool poll();
  // Raises what a handler raised. It needs the GIL.
  void rethrow();

 private:
  std::thread::id caller_ = std::this_thread::get_id();
  std::optional<std::chrono::steady_clock::time_point> next_check_;
  std::optional<nb::python_error> raised_;
  std::atomic<bool> stopped_ = false;
};

}  // namespace foveal::python
