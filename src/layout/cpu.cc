#include <cstring>

#include "layout/canonical.h"

namespace foveal {
namespace {

void copy_axis(const CanonicalCopy& copy, int index, std::byte* to, const std::byte* from) {
  const auto bytes = static_cast<std::size_t>(copy.element_bytes);
  if (index == copy.axes.size()) return static_cast<void>(std::memcpy(to, from, bytes));
  const CopyAxis& axis = copy.axes[index];
  if (axis.to_stride == copy.element_bytes && axis.from_stride == copy.element_bytes) {
    std::memcpy(to, from, bytes * static_cast<std::size_t>(axis.size));
    return;
  }
  for (std::int64_t i = 0; i < axis.size; ++i) {
    copy_axis(copy, index + 1, to + i * axis.to_stride, from + i * axis.from_stride);
  }
}

}  // namespace

void copy_cpu(const CanonicalCopy& copy, const Context& /*context*/) {
  copy_axis(copy, 0, copy.to, copy.from);
}

}  // namespace foveal
