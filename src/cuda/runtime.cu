#include "cuda/runtime.h"

#include <cuda_runtime.h>

#include <algorithm>

#include "core/fail.h"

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
            int current = 0;
            discard(cudaGetDevice(&current));
            discard(cudaSetDevice(where.device.index));
            discard(cudaFreeAsync(block, static_cast<cudaStream_t>(where.stream)));
            discard(cudaSetDevice(current));
          }};
}

Stream::Stream(std::string_view op, Placement where) : op_(op), where_(where) {
  check(cudaGetDevice(&previous_device_), "finding the device");
  if (previous_device_ != where.device.index) {
    check(cudaSetDevice(where.device.index), "selecting the device");
  }
}

Stream::~Stream() {
  if (previous_device_ != where_.device.index) discard(cudaSetDevice(previous_device_));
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

void Stream::download(void* host, const void* from, std::size_t bytes) const {
  check(cudaMemcpyAsync(host, from, bytes, cudaMemcpyDeviceToHost, native(*this)), "downloading");
  synchronize();
}

void Stream::synchronize() const { check(cudaStreamSynchronize(native(*this)), "waiting"); }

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
