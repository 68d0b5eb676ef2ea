#pragma once

#include <cstdint>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "foveal/image.h"
#include "foveal/runtime.h"

namespace foveal::test {

// Choices that come from a hash of the input, so that a corpus is plain image files.
class HashedChoices {
 public:
  explicit HashedChoices(std::span<const std::uint8_t> file)
      : random_(std::hash<std::string_view>()(
            {reinterpret_cast<const char*>(file.data()), file.size()})) {}

  std::minstd_rand& random() { return random_; }

  std::int64_t below(std::int64_t limit) { return std::int64_t(random_() >> 8) % limit; }

  Region region_within(std::int64_t height, std::int64_t width) {
    Region region{.top = below(height), .left = below(width)};
    region.height = 1 + below(height - region.top);
    region.width = 1 + below(width - region.left);
    return region;
  }

  void choose_simd_target() {
    static const std::vector<std::string> targets = simd_targets();
    set_simd_target(targets[below(std::ssize(targets))]);
  }

 private:
  std::minstd_rand random_;
};

}  // namespace foveal::test
