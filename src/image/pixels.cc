#include "image/pixels.h"

#include <algorithm>
#include <cstring>

#include "core/parallel.h"

namespace foveal::image {

void for_each_range(const Context& context, std::int64_t count, double nanoseconds_each,
                    FunctionRef<void(std::int64_t, std::int64_t)> body) {
  constexpr double kNanosecondsPerPoll = 2e6;
  const auto longest = 1 + static_cast<std::int64_t>(kNanosecondsPerPoll / nanoseconds_each);
  parallel_for(context, count, nanoseconds_each, [&](std::int64_t begin, std::int64_t end) {
    for (; end - begin > longest; begin += longest) {
      body(begin, begin + longest);
      check_interrupted("image", context);
    }
    body(begin, end);
  });
}

void copy_pixels(const Pixels& from, const MutablePixels& to, const Context& context) {
  const auto copy = [&](std::int64_t count, const std::uint8_t* in, std::uint8_t* out) {
    std::memcpy(out, in, count * from.step);
  };
  for_each_run(context, 0.03 * from.step, copy, from, to);
}

}  // namespace foveal::image
