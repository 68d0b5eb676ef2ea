#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <mutex>
#include <unordered_map>
#include <utility>
#include <vector>

#include "memory.h"

// Runs an operator's CPU kernel on the device's tensors, without a copy.
namespace foveal::device {

// The CPU tensors that stand for device tensors during one call.
class HostCall {
 public:
  explicit HostCall(const c10::FunctionSchema& schema) : schema_(schema) {}

  void lower(c10::IValue& value, const c10::Argument& argument) {
    if (value.isDevice() && value.toDevice().is_privateuseone()) value = c10::Device(c10::kCPU);
    // As on other devices, indices and scalars that are only read may be on the CPU.
    const bool is_index_list = value.isList() && !value.isTensorList();
    const bool is_written = argument.alias_info() != nullptr && argument.alias_info()->isWrite();
    map_tensors(value, [&](const at::Tensor& tensor) {
      if (tensor.is_privateuseone()) return stand_in_for(tensor);
      TORCH_CHECK(tensor.is_cpu() && (is_index_list || (tensor.dim() == 0 && !is_written)),
                  "Expected all tensors to be on the same device, but found at least two devices, ",
                  kDevice, " and ", tensor.device(), "! (when checking argument ", argument.name(),
                  " of ", schema_.name(), ")");
      return tensor;
    });
  }

  // The kernel may have resized its outputs, even if it then failed.
  void write_back() {
    for (const auto& [tensor, host] : pairs_) {
      const c10::Storage& storage = tensor.storage();
      const Allocation* allocation = Allocation::of(storage);
      const bool has_moved = allocation != nullptr && allocation->host.data() != storage.data();
      if (has_moved) {
        storage.set_nbytes(allocation->host.nbytes());
        storage.set_data_ptr_noswap(Allocation::over(allocation->host));
      }
      c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
      if (host.storage().data() != storage.data()) {
        impl.set_storage_keep_dtype(device_storage(host.storage()));
      }
      if (tensor.sizes() != host.sizes() || tensor.strides() != host.strides() ||
          tensor.storage_offset() != host.storage_offset()) {
        impl.set_sizes_and_strides(host.sizes(), host.strides(), host.storage_offset());
      }
      if (tensor.is_conj() != host.is_conj()) tensor._set_conj(host.is_conj());
      if (has_moved) record_base_shape(tensor);
    }
  }

  void lift(c10::IValue& value) {
    map_tensors(value, [&](const at::Tensor& result) {
      for (const auto& [tensor, host] : pairs_) {
        if (result.is_same(host)) return tensor;
      }
      for (const auto& [tensor, host] : pairs_) {
        const bool is_view = result.has_storage() && result.is_alias_of(host);
        if (is_view) return view_on(tensor.storage(), result);
      }
      return pairs_.emplace_back(on_device(result), result).first;
    });
  }

 private:
  template <class Function>
  static void map_tensors(c10::IValue& value, const Function& function) {
    if (value.isTensor()) {
      if (value.toTensor().defined()) value = function(value.toTensor());
    } else if (value.isTensorList() || value.isOptionalTensorList()) {
      c10::impl::GenericList mapped(value.toList().elementType());
      for (c10::IValue element : value.toListRef()) {
        map_tensors(element, function);
        mapped.push_back(std::move(element));
      }
      value = std::move(mapped);
    }
  }

  // Kernels tell an in-place call by its arguments being the same tensor.
  at::Tensor stand_in_for(const at::Tensor& tensor) {
    const auto compared = std::min<std::size_t>(pairs_.size(), kMostCompared);
    for (std::size_t i = 0; i < compared; ++i) {
      if (tensor.is_same(pairs_[i].first)) return pairs_[i].second;
    }
    return pairs_.emplace_back(tensor, on_host(tensor)).second;
  }

  // It keeps a call with a long list of tensors linear.
  static constexpr std::size_t kMostCompared = 16;

  const c10::FunctionSchema& schema_;
  std::vector<std::pair<at::Tensor, at::Tensor>> pairs_;  // On the device, and on the host.
};

class FallbackCounts {
 public:
  static FallbackCounts& get() {
    static auto* const counts = new FallbackCounts;
    return *counts;
  }

  void add(const c10::OperatorName& name) {
    const std::lock_guard lock(mutex_);
    ++counts_[name];
  }

  c10::Dict<std::string, std::int64_t> read(bool reset) {
    const std::lock_guard lock(mutex_);
    c10::Dict<std::string, std::int64_t> result;
    for (const auto& [name, count] : counts_) result.insert(c10::toString(name), count);
    if (reset) counts_.clear();
    return result;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<c10::OperatorName, std::int64_t> counts_;
};

// For kernels that work on a tensor of any device, such as those of views.
inline void call_cpu_kernel(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), stack);
}

inline void fall_back_to_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const c10::FunctionSchema& schema = op.schema();
  const std::size_t first = stack->size() - schema.arguments().size();
  HostCall call(schema);
  for (std::size_t i = first; i < stack->size(); ++i) {
    call.lower((*stack)[i], schema.arguments()[i - first]);
  }
  FallbackCounts::get().add(op.operator_name());
  try {
    call_cpu_kernel(op, stack);
  } catch (...) {
    call.write_back();
    throw;
  }
  call.write_back();
  for (std::size_t i = first; i < stack->size(); ++i) call.lift((*stack)[i]);
}

}  // namespace foveal::device
