#include "cuda/driver.h"

#include <cuda.h>
#include <dlfcn.h>

namespace foveal::cuda::driver {
namespace {

// It is not linked, so that the library still loads on a machine without it.
template <class Function, class... Arguments>
CUresult call(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libcuda.so.1", RTLD_LAZY);
  static const auto function =
      library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
  return function != nullptr ? function(arguments...) : CUDA_ERROR_NOT_FOUND;
}

}  // namespace

void* current_context() {
  CUcontext context = nullptr;
  call<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent", &context);
  return context;
}

void set_current_context(void* context) {
  call<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent", static_cast<CUcontext>(context));
}

int device_of(const void* memory) {
  int device = -1;
  call<decltype(cuPointerGetAttribute)>("cuPointerGetAttribute", &device,
                                        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                                        reinterpret_cast<CUdeviceptr>(memory));
  return device;
}

}  // namespace foveal::cuda::driver
