#pragma once

#include <iosfwd>

namespace foveal {

enum class DeviceType { kCpu, kCuda };

struct Device {
  DeviceType type = DeviceType::kCpu;
  int index = 0;

  constexpr bool is_cpu() const { return type == DeviceType::kCpu; }

  friend constexpr bool operator==(Device, Device) = default;
};

// "cpu" or "cuda:0".
std::ostream& operator<<(std::ostream& stream, Device device);

}  // namespace foveal
