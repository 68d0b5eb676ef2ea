#pragma once

#include <ATen/EmptyTensor.h>
#include <ATen/core/Tensor.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/CachingDeviceAllocator.h>

#include <algorithm>
#include <numeric>

// The device's memory, which is the host's. Each allocation owns a CPU storage, so a CPU tensor and
// a device tensor can show the same bytes.
namespace foveal::device {

inline const c10::Device kDevice(c10::DeviceType::PrivateUse1, 0);

struct Allocation {
  c10::Storage host;
  // The C-contiguous tensor that it was made for, of which views are slices. Empty if unknown.
  c10::DimVector base_shape;

  static void release(void* allocation) { delete static_cast<Allocation*>(allocation); }

  // Null for memory that torch has wrapped in some other way.
  static Allocation* of(const c10::Storage& storage) {
    return storage.data_ptr().cast_context<Allocation>(&release);
  }

  static c10::DataPtr over(const c10::Storage& host) {
    return {host.mutable_data(), new Allocation{host, {}}, &release, kDevice};
  }
};

// The base has the axes in the order that they have in memory, so channels last gives (N, H, W, C).
inline void record_base_shape(const at::TensorBase& tensor) {
  c10::DimVector axes(tensor.dim());
  std::iota(axes.begin(), axes.end(), 0);
  if (!tensor.is_contiguous()) {
    std::stable_sort(axes.begin(), axes.end(),
                     [&](auto a, auto b) { return tensor.stride(a) > tensor.stride(b); });
  }
  for (std::int64_t& axis : axes) axis = tensor.size(axis);
  if (Allocation* allocation = Allocation::of(tensor.storage())) allocation->base_shape = axes;
}

// It caches nothing and keeps no statistics.
class Allocator final : public c10::DeviceAllocator {
 public:
  static Allocator* get() {
    static auto* const allocator = new Allocator;  // Tensors outlive static objects.
    return allocator;
  }

  c10::DataPtr allocate(std::size_t bytes) override {
    return Allocation::over({c10::Storage::use_byte_size_t(), bytes, c10::GetCPUAllocator(), true});
  }
  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

  bool initialized() override { return false; }
  void emptyCache(c10::MempoolId_t) override {}
  void recordStream(const c10::DataPtr&, c10::Stream) override {}
  c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex) override { return {}; }
  void resetAccumulatedStats(c10::DeviceIndex) override {}
  void resetPeakStats(c10::DeviceIndex) override {}
};

inline c10::Storage host_storage(const c10::Storage& storage) {
  if (const Allocation* allocation = Allocation::of(storage)) return allocation->host;
  const auto release = [](void* owner) { delete static_cast<c10::Storage*>(owner); };
  return {c10::Storage::use_byte_size_t(), storage.nbytes(),
          c10::DataPtr(storage.mutable_data(), new c10::Storage(storage), release, c10::kCPU)};
}

inline c10::Storage device_storage(const c10::Storage& host) {
  return {c10::Storage::use_byte_size_t(), host.nbytes(), Allocation::over(host), Allocator::get(),
          true};
}

// A tensor with the dtype, shape and strides of `like`, on `storage` and its device.
inline at::Tensor view_on(c10::Storage storage, const at::Tensor& like) {
  c10::DispatchKeySet keys(storage.device().is_cpu() ? c10::DispatchKey::CPU
                                                     : c10::DispatchKey::PrivateUse1);
  if (like._is_zerotensor()) keys = keys.add(c10::DispatchKey::ZeroTensor);
  auto view = at::detail::make_tensor<c10::TensorImpl>(std::move(storage), keys, like.dtype());
  view.unsafeGetTensorImpl()->set_sizes_and_strides(like.sizes(), like.strides(),
                                                    like.storage_offset());
  view._set_conj(like.is_conj());
  view._set_neg(like.is_neg());
  return view;
}

inline at::Tensor on_host(const at::Tensor& tensor) {
  TORCH_CHECK(tensor.is_privateuseone(), "Expected a foveal tensor, got one on ", tensor.device());
  // A kernel would read past a storage that has been shrunk under its tensor.
  const std::size_t needed = at::detail::computeStorageNbytes(
      tensor.sizes(), tensor.strides(), tensor.itemsize(), tensor.storage_offset());
  TORCH_CHECK(needed <= tensor.storage().nbytes() || tensor._is_zerotensor(), "The tensor needs ",
              needed, " bytes, but its storage has ", tensor.storage().nbytes());
  return view_on(host_storage(tensor.storage()), tensor);
}

// For a CPU tensor that nothing else will use.
inline at::Tensor on_device(const at::Tensor& tensor) {
  TORCH_CHECK(tensor.is_cpu(), "Expected a CPU tensor, got one on ", tensor.device());
  TORCH_CHECK_NOT_IMPLEMENTED(
      tensor.layout() == c10::kStrided && !tensor.is_quantized() && !tensor.is_nested(),
      "The foveal device holds only dense tensors, not sparse, quantized or nested ones");
  at::Tensor result = view_on(device_storage(tensor.storage()), tensor);
  record_base_shape(result);
  return result;
}

}  // namespace foveal::device
