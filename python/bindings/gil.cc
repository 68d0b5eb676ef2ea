#include "gil.h"

#include <unistd.h>

namespace foveal::python {
namespace {

// Only the thread that is ending Python can still get the GIL by then.
thread_local bool is_ending_python = false;

// Not inlined, since a noexcept caller would let the compiler drop the cleanup.
template <class Take>
[[gnu::noinline]] void take_gil(Take take) {
  struct Unwinding {
    bool is_exiting = true;
    ~Unwinding() {
      if (is_exiting) sleep_until_exit();
    }
  } unwinding;
  take();
  unwinding.is_exiting = false;
}

}  // namespace

WithoutGil::~WithoutGil() {
  take_gil([this] { PyEval_RestoreThread(state_); });
}

WithGil::WithGil() : state_(PyGILState_UNLOCKED) {
  // After Python has exited, a new thread would have no interpreter to join.
  if (Py_IsInitialized() == 0 && PyGILState_GetThisThreadState() == nullptr) sleep_until_exit();
  take_gil([this] { state_ = PyGILState_Ensure(); });
  is_ending_python = Py_IsInitialized() == 0;
}

WithGil::~WithGil() {
  // Python code in this scope may have let the GIL go, and been ended when it asked for it again.
  if (Py_IsInitialized() == 0 && !is_ending_python) sleep_until_exit();
  PyGILState_Release(state_);
}

void sleep_until_exit() {
  while (true) pause();
}

}  // namespace foveal::python
