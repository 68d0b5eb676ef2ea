#pragma once

#include <Python.h>

// Once Python is exiting, it ends a daemon thread that asks for the GIL with pthread_exit. That
// unwinds the stack, and aborts the process at the first destructor or noexcept function. These
// guards put such a thread to sleep instead, as Python itself does from 3.14 on.
namespace foveal::python {

class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_;
};

// For any thread, whether or not it has the GIL already.
class WithGil {
 public:
  WithGil();
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil();

 private:
  PyGILState_STATE state_;
};

[[noreturn]] void sleep_until_exit();

}  // namespace foveal::python
