#pragma once

#include <nanobind/ndarray.h>

#include <cstdint>

// The parts of DLPack 1.x's binary interface that nanobind does not declare.
namespace foveal::python::dlpack {

using Tensor = nanobind::dlpack::dltensor;

inline constexpr std::uint32_t kMajorVersion = 1;
inline constexpr std::uint64_t kReadOnlyFlag = 1;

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
