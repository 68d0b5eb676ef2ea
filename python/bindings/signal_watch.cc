#include "signal_watch.h"

#include "gil.h"

namespace foveal::python {
namespace {

// Taking the GIL may mean waiting for a busy thread, so it is done seldom.
constexpr std::chrono::milliseconds kCheckInterval{100};

}  // namespace

bool SignalWatch::poll() {
  if (stopped_ || std::this_thread::get_id() != caller_) return stopped_;
  const auto now = std::chrono::steady_clock::now();
  if (!next_check_) next_check_ = now + kCheckInterval;
  if (now < *next_check_) return false;
  next_check_.reset();
  const WithGil gil;
  if (PyErr_CheckSignals() != 0) {
    raised_.emplace();
    stopped_ = true;
  }
  return stopped_;
}

void SignalWatch::rethrow() {
  if (raised_) throw nb::python_error(std::move(*raised_));
}

}  // namespace foveal::python
