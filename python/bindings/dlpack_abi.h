#pragma once

#include <nanobind/ndarray.h>

#include <cstdint>
#include <utility>

#include "foveal/dtype.h"

// The parts of DLPack 1.x's binary interface that nanobind does not declare.
namespace foveal::python::dlpack {

using Tensor = nanobind::dlpack::dltensor;

using Code = nb::dlpack::dtype_code;

inline constexpr std::pair<Code, DType> kDTypes[] = {
    {Code::Float, DType::kFloat32},     {Code::UInt, DType::kUInt8},
    {Code::Int, DType::kInt64},         {Code::Float, DType::kFloat16},
    {Code::Bfloat, DType::kBFloat16},   {Code::Float, DType::kFloat64},
    {Code::Bool, DType::kBool},         {Code::Int, DType::kInt8},
    {Code::UInt, DType::kUInt16},       {Code::Int, DType::kInt16},
    {Code::UInt, DType::kUInt32},       {Code::Int, DType::kInt32},
    {Code::UInt, DType::kUInt64},       {Code::Complex, DType::kComplex64},
    {Code::Complex, DType::kComplex128}};

// The stream number that stands for CUDA's legacy default stream, whose handle is null.
inline constexpr int kLegacyStream = 1;

inline std::intptr_t stream_number(void* handle) {
  return handle == nullptr ? kLegacyStream : reinterpret_cast<std::intptr_t>(handle);
}

inline constexpr std::uint32_t kMajorVersion = 1;
inline constexpr std::uint64_t kReadOnlyFlag = 1;
inline constexpr std::uint64_t kIsCopiedFlag = 2;

struct Version {
  std::uint32_t major;
  std::uint32_t minor;
};

// In a capsule named "dltensor_versioned". One named "dltensor" starts with its Tensor instead.
struct VersionedTensor {
  Version version;
  void* manager;
  void (*deleter)(VersionedTensor*);
  std::uint64_t flags;
  Tensor tensor;
};

// In a type's __dlpack_c_exchange_api__. The functions return 0, or set a Python error.
struct ExchangeApi {
  Version version;
  const void* older_api;
  const void* functions_not_used[3];
  int (*borrow)(void* object, Tensor* out);  // May be null.
  int (*current_stream)(std::int32_t device_type, std::int32_t device_id, void** out);
};

}  // namespace foveal::python::dlpack
