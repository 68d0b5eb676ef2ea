#include "cuda/runtime.h"

#include <cuda_runtime.h>

#include <algorithm>

#include "core/fail.h"
#include "cuda/driver.h"

namespace foveal::cuda {
namespace {

cudaStream_t native(const Stream& stream) { return static_cast<cudaStream_t>(stream.handle()); }

// A destructor has nobody to tell. A fault of the device is sticky, so the next call reports it.
void discard(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
}

}  // namespace

std::shared_ptr<void> allocate(std::size_t bytes, Placement where) {
  const Stream stream("allocate", where);
  void* memory = nullptr;
  stream.check(cudaMallocAsync(&memory, std::max<std::size_t>(bytes, 1), native(stream)),
               concat("allocating ", bytes, " bytes"));
  return {memory, [where](void* block) {
            const CurrentDevice current(where.device.index);
            discard(cudaFreeAsync(block, static_cast<cudaStream_t>(where.stream)));
          }};
}

int device_of(const void* memory) {
  int current = 0;
  discard(cudaGetDevice(&current));  // It starts the driver.
  const int device = driver::device_of(memory);
  return device >= 0 ? device : current;
}

CurrentDevice::CurrentDevice(int device) {
  int current = 0;
  status_ = cudaGetDevice(&current);
  if (status_ != cudaSuccess) return;
  previous_context_ = driver::current_context();
  has_switched_ = current != device || previous_context_ == nullptr;
  if (has_switched_) status_ = cudaSetDevice(device);
}

CurrentDevice::~CurrentDevice() {
  if (has_switched_) driver::set_current_context(previous_context_);
}

bool Event::has_happened() const {
  const CurrentDevice current(device);
  const cudaError_t status = cudaEventQuery(static_cast<cudaEvent_t>(handle.get()));
  discard(status);
  return status != cudaErrorNotReady;
}

Stream::Stream(std::string_view op, Placement where)
    : op_(op), where_(where), current_(where.device.index) {
  check(current_.status(), "selecting the device");
}

void Stream::fill(void* memory, std::uint8_t value, std::size_t bytes) const {
  check(cudaMemsetAsync(memory, value, bytes, native(*this)), "filling memory");
}

void Stream::copy(void* to, const void* from, std::size_t bytes) const {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, native(*this)), "copying");
}

void Stream::upload(void* to, const void* host, std::size_t bytes) const {
  check(cudaMemcpyAsync(to, host, bytes, cudaMemcpyHostToDevice, native(*this)), "uploading");
}

Event Stream::record() const {
  cudaEvent_t created = nullptr;
  check(cudaEventCreateWithFlags(&created, cudaEventDisableTiming), "making an event");
  const int index = device().index;
  const Event event{index, {created, [index](cudaEvent_t handle) {
                              const CurrentDevice current(index);
                              discard(cudaEventDestroy(handle));
                            }}};
  check(cudaEventRecord(created, native(*this)), "recording an event");
  return event;
}

void Stream::wait_for(const Event& event) const {
  check(cudaStreamWaitEvent(native(*this), static_cast<cudaEvent_t>(event.handle.get())),
        "ordering streams");
}

void Stream::download(void* host, const void* from, std::size_t bytes) const {
  check(cudaMemcpyAsync(host, from, bytes, cudaMemcpyDeviceToHost, native(*this)), "downloading");
  synchronize();
}

void Stream::synchronize() const { check(cudaStreamSynchronize(native(*this)), "waiting"); }

void Stream::synchronize_device() const { check(cudaDeviceSynchronize(), "waiting"); }

bool Stream::is_capturing() const {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(native(*this), &status), "querying the stream");
  return status != cudaStreamCaptureStatusNone;
}

void Stream::check(int status, std::string_view action) const {
  const auto error = static_cast<cudaError_t>(status);
  if (error == cudaSuccess) return;
  discard(error);
  fail(error == cudaErrorMemoryAllocation ? ErrorCode::kOutOfMemory : ErrorCode::kDevice, op_,
       action, " failed on ", where_.device, ": ", cudaGetErrorString(error));
}

}  // namespace foveal::cuda
