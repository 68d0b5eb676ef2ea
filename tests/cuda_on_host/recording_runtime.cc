#include "cuda_on_host/recording_runtime.h"

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <new>

#include "cuda/driver.h"
#include "cuda_on_host/host_primitives.h"

using foveal::test::recording;

struct CUevent_st {
  cudaStream_t stream;
};

namespace {

constexpr std::align_val_t kAlignment{256};

std::string name_of(cudaStream_t stream) {
  return "stream " + std::to_string(reinterpret_cast<std::intptr_t>(stream));
}

cudaError_t use_context() {
  return recording.current_context < 0 ? cudaSetDevice(recording.chosen_device) : cudaSuccess;
}

cudaError_t log(const std::string& entry) {
  recording.log.push_back(entry);
  return use_context();
}

cudaError_t wait_on_host(const std::string& what) {
  if (foveal::cuda::is_capturing_graph)
    foveal::cuda::fail_kernel("a wait while a graph is captured");
  return log("the host waits for " + what);
}

}  // namespace

cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t /*error*/) { return "an error"; }

cudaError_t cudaGetDevice(int* device) {
  *device = recording.current_context < 0 ? recording.chosen_device : recording.current_context;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  recording.contexts.insert(device);
  recording.current_context = recording.chosen_device = device;
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() { return wait_on_host("the device"); }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return wait_on_host(name_of(stream)); }

// Of the exact size, for AddressSanitizer, and full of NaN, so that no kernel can count on zeros.
cudaError_t cudaMallocAsync(void** memory, std::size_t bytes, cudaStream_t /*stream*/) {
  *memory = std::memset(operator new(bytes, kAlignment), 0xFF, bytes);
  return use_context();
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t /*stream*/) {
  operator delete(memory, kAlignment);
  return use_context();
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t /*stream*/) {
  std::fill_n(static_cast<std::uint8_t*>(memory), bytes, value);
  return use_context();
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind /*kind*/,
                            cudaStream_t /*stream*/) {
  std::copy_n(static_cast<const char*>(from), bytes, static_cast<char*>(to));
  return use_context();
}

cudaError_t cudaStreamIsCapturing(cudaStream_t /*stream*/, cudaStreamCaptureStatus* status) {
  *status = foveal::cuda::is_capturing_graph ? cudaStreamCaptureStatusActive
                                             : cudaStreamCaptureStatusNone;
  return use_context();
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event) {
  return log(name_of(stream) + " waits for " + name_of(event->stream));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st{};
  ++recording.live_events;
  return use_context();
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  event->stream = stream;
  return use_context();
}

cudaError_t cudaEventQuery(cudaEvent_t /*event*/) {
  if (foveal::cuda::is_capturing_graph) foveal::cuda::fail_kernel("a query in a graph's capture");
  use_context();
  return recording.is_busy ? cudaErrorNotReady : cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  --recording.live_events;
  return use_context();
}

namespace foveal::cuda::driver {

// A context's handle is its card's number plus one.
void* current_context() {
  return reinterpret_cast<void*>(static_cast<std::intptr_t>(recording.current_context + 1));
}

void set_current_context(void* context) {
  recording.current_context = static_cast<int>(reinterpret_cast<std::intptr_t>(context)) - 1;
}

int device_of(const void* memory) {
  const auto found = recording.managed_memory.find(memory);
  return found == recording.managed_memory.end() ? -1 : found->second;
}

}  // namespace foveal::cuda::driver
