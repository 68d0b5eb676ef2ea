// What torch needs in C++ of a PrivateUse1 device. Python loads it with ctypes and does the rest.

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <torch/library.h>

#include <cstring>
#include <string>

#include "fallback.h"
#include "memory.h"

namespace foveal::device {
namespace {

void check_index(c10::Device device) {
  TORCH_CHECK(device.index() <= 0, "There is only one foveal device, foveal:0, got ", device);
}

// One device with one stream, on which all work is finished by the time that a call returns.
struct Guard final : c10::impl::NoOpDeviceGuardImpl<c10::DeviceType::PrivateUse1> {
  c10::Device getDevice() const override { return kDevice; }
  void setDevice(c10::Device device) const override { check_index(device); }
  c10::Device exchangeDevice(c10::Device device) const override {
    check_index(device);
    return kDevice;
  }
  void synchronizeDevice(c10::DeviceIndex) const override {}

  c10::Stream getStream(c10::Device) const noexcept override { return stream(); }
  c10::Stream getDefaultStream(c10::Device) const override { return stream(); }
  c10::Stream getNewStream(c10::Device, int) const override { return stream(); }
  c10::Stream getStreamFromGlobalPool(c10::Device, bool) const override { return stream(); }
  c10::Stream exchangeStream(c10::Stream) const noexcept override { return stream(); }

  void record(void**, const c10::Stream&, c10::DeviceIndex, c10::EventFlag) const override {}
  void block(void*, const c10::Stream&) const override {}
  bool queryEvent(void*) const override { return true; }
  void synchronizeEvent(void*) const override {}

  static c10::Stream stream() { return c10::Stream(c10::Stream::DEFAULT, kDevice); }
};

struct Hooks final : at::PrivateUse1HooksInterface {
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex) const override { return true; }
  c10::DeviceIndex deviceCount() const override { return 1; }
  c10::DeviceIndex getCurrentDevice() const override { return 0; }
  c10::Device getDeviceFromPtr(void*) const override { return kDevice; }
  c10::Allocator* getPinnedMemoryAllocator() const override { return c10::GetCPUAllocator(); }

  // Random numbers are drawn by CPU kernels, and so from CPU generators.
  const at::Generator& getDefaultGenerator(c10::DeviceIndex) const override {
    return at::detail::getDefaultCPUGenerator();
  }
  at::Generator getNewGenerator(c10::DeviceIndex) const override {
    return at::detail::createCPUGenerator();
  }

  void resizePrivateUse1Bytes(const c10::Storage& storage, std::size_t bytes) const override {
    c10::DataPtr memory = Allocator::get()->allocate(bytes);
    const std::size_t kept = std::min(bytes, storage.nbytes());
    if (kept > 0) std::memcpy(memory.get(), storage.data(), kept);
    storage.set_data_ptr_noswap(std::move(memory));
    storage.set_nbytes(bytes);
  }
};

const c10::DispatchKeySet kKeys(c10::DispatchKey::PrivateUse1);

void check_options(std::optional<c10::Device> device, std::optional<bool> pin_memory) {
  check_index(device.value_or(kDevice));
  TORCH_CHECK(!pin_memory.value_or(false), "Only dense CPU tensors can be pinned");
}

at::Tensor empty(c10::IntArrayRef size, std::optional<c10::ScalarType> dtype,
                 std::optional<c10::Layout>, std::optional<c10::Device> device,
                 std::optional<bool> pin_memory, std::optional<c10::MemoryFormat> format) {
  check_options(device, pin_memory);
  at::Tensor tensor = at::detail::empty_generic(size, Allocator::get(), kKeys,
                                                c10::dtype_or_default(dtype), format);
  record_base_shape(tensor);
  return tensor;
}

at::Tensor empty_strided(c10::IntArrayRef size, c10::IntArrayRef stride,
                         std::optional<c10::ScalarType> dtype, std::optional<c10::Layout>,
                         std::optional<c10::Device> device, std::optional<bool> pin_memory) {
  check_options(device, pin_memory);
  at::Tensor tensor = at::detail::empty_strided_generic(size, stride, Allocator::get(), kKeys,
                                                        c10::dtype_or_default(dtype));
  record_base_shape(tensor);
  return tensor;
}

std::vector<std::int64_t> base_shape(const at::Tensor& tensor) {
  const Allocation* allocation = Allocation::of(tensor.storage());
  if (allocation == nullptr) return {};
  return {allocation->base_shape.begin(), allocation->base_shape.end()};
}

c10::Dict<std::string, std::int64_t> fallbacks(bool reset) {
  return FallbackCounts::get().read(reset);
}

// Registrations end with their library, and these are to last as long as the process.
torch::Library& library(torch::Library::Kind kind, const char* name,
                        std::optional<c10::DispatchKey> key) {
  return *new torch::Library(kind, name, key, __FILE__, __LINE__);
}

torch::Library& aten() {
  static auto& kernels = library(torch::Library::IMPL, "aten", c10::DispatchKey::PrivateUse1);
  return kernels;
}

void claim_slot() {
  TORCH_CHECK(!at::isPrivateUse1HooksRegistered() &&
                  !c10::impl::hasDeviceGuardImpl(c10::DeviceType::PrivateUse1),
              "another back end holds torch's one PrivateUse1 slot");
  library(torch::Library::IMPL, "_", c10::DispatchKey::PrivateUse1)
      .fallback(torch::CppFunction::makeFromBoxedFunction<&fall_back_to_cpu>());
  c10::SetAllocator(c10::DeviceType::PrivateUse1, Allocator::get());
  c10::impl::DeviceGuardImplRegistrar(c10::DeviceType::PrivateUse1, new Guard);
  at::RegisterPrivateUse1HooksInterface(new Hooks);
  aten().impl("empty.memory_format", &empty).impl("empty_strided", &empty_strided);

  library(torch::Library::DEF, "foveal_device", std::nullopt)
      .def("on_host", &on_host)
      .def("on_device", &on_device)
      .def("base_shape", &base_shape)
      .def("fallbacks", &fallbacks);
}

// Null, or else the message of what `step` threw.
template <class Step>
const char* failure_of(const Step& step) {
  static std::string message;
  try {
    step();
    return nullptr;
  } catch (const c10::Error& error) {
    message = error.what_without_backtrace();
  } catch (const std::exception& error) {
    message = error.what();
  }
  return message.c_str();
}

}  // namespace

extern "C" {

const char* foveal_claim_slot() { return failure_of(claim_slot); }

// These two give an aten operator a kernel, which wins over a composite one as the fallback cannot.

const char* foveal_fall_back_to_cpu(const char* name) {
  return failure_of(
      [&] { aten().impl(name, torch::CppFunction::makeFromBoxedFunction<&fall_back_to_cpu>()); });
}

const char* foveal_share_cpu_kernel(const char* name) {
  return failure_of(
      [&] { aten().impl(name, torch::CppFunction::makeFromBoxedFunction<&call_cpu_kernel>()); });
}

}  // extern "C"
}  // namespace foveal::device
