#include "image/nearest.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/scratch.h"

namespace foveal::image {
namespace {

constexpr double kNanosecondsPerPick = 0.6;

// The pixel that a position lies in, or -1.
std::int64_t index_within(double position, std::int64_t size) {
  const bool is_inside = position >= 0 && position < static_cast<double>(size);
  return is_inside ? static_cast<std::int64_t>(position) : -1;
}

// Pillow steps through a map that turns or shears in 16.16 fixed point, if the corners fit that.
bool fits_fixed_point(const Transform& transform, const MutablePixels& to) {
  const auto [a, b, c, d, e, f, g, h] = transform.coefficients;
  for (const double x : {0.0, static_cast<double>(to.width)}) {
    for (const double y : {0.0, static_cast<double>(to.height)}) {
      if (!(std::abs(x * a + y * b + c) < 0x1p15 && std::abs(x * d + y * e + f) < 0x1p15)) {
        return false;
      }
    }
  }
  return true;
}

std::int64_t to_fixed_point(double value) {
  return static_cast<std::int64_t>(std::floor(value * 0x1p16 + 0.5));
}

struct Columns {
  std::int64_t begin;
  std::int64_t end;

  // Those at which start + column * step is from 0 up to, but not including, `limit`.
  Columns within(std::int64_t start, std::int64_t step, std::int64_t limit) const {
    if (step < 0) return within(limit - 1 - start, -step, limit);
    const auto first_from = [&](std::int64_t level) {
      if (start >= level) return begin;
      return step == 0 ? end : std::clamp(divide_up(level - start, step), begin, end);
    };
    return {first_from(0), first_from(limit)};
  }
};

template <int kStep>
class Picker {
 public:
  Picker(const Pixels& from, const Transform& transform, const MutablePixels& to)
      : from_(from), transform_(transform), to_(to) {}

  void run(const Context& context) const {
    const auto [a, b, c, d, e, f, g, h] = transform_.coefficients;
    const auto rows = [&](std::int64_t begin, std::int64_t end) {
      if (b == 0 && d == 0) return scale(begin, end, context);
      if (fits_fixed_point(transform_, to_)) return walk_in_fixed_point(begin, end);
      walk(begin, end);
    };
    for_each_range(context, to_.height, kNanosecondsPerPick * static_cast<double>(to_.width), rows);
  }

 private:
  void fill_around(std::uint8_t* out, Columns inside) const {
    const Pixel fill = transform_.fill;
    for (const Columns outside : {Columns{0, inside.begin}, Columns{inside.end, to_.width}}) {
      for (std::int64_t x = outside.begin; x < outside.end; ++x) {
        std::memcpy(out + x * kStep, fill.data(), kStep);
      }
    }
  }

  // Every row takes the same columns.
  void scale(std::int64_t begin, std::int64_t end, const Context& context) const {
    const auto [a, b, c, d, e, f, g, h] = transform_.coefficients;
    const Scratch<std::int32_t> table(context, to_.width);
    std::int32_t* const columns = table.data();
    Columns inside{0, 0};
    bool is_shift = true;
    double x = c + a / 2;
    for (std::int64_t i = 0; i < to_.width; ++i, x += a) {
      columns[i] = static_cast<std::int32_t>(index_within(x, from_.width));
      if (columns[i] < 0) continue;
      inside = {inside.end == 0 ? i : inside.begin, i + 1};
      is_shift &= columns[i] - columns[inside.begin] == i - inside.begin;
    }
    double y = f + e / 2;
    for (std::int64_t row = 0; row < end; ++row, y += e) {
      if (row < begin) continue;
      std::uint8_t* const out = to_.row(row);
      const std::int64_t source_row = inside.end == 0 ? -1 : index_within(y, from_.height);
      fill_around(out, source_row < 0 ? Columns{0, 0} : inside);
      if (source_row < 0) continue;
      const std::uint8_t* const in = from_.row(source_row);
      if (is_shift) {
        std::memcpy(out + inside.begin * kStep, in + std::int64_t{columns[inside.begin]} * kStep,
                    (inside.end - inside.begin) * kStep);
        continue;
      }
#pragma GCC unroll 4
      for (std::int64_t i = inside.begin; i < inside.end; ++i) {
        std::memcpy(out + i * kStep, in + std::int64_t{columns[i]} * kStep, kStep);
      }
    }
  }

  void walk_in_fixed_point(std::int64_t begin, std::int64_t end) const {
    const auto [a, b, c, d, e, f, g, h] = transform_.coefficients;
    const Pixels from = from_;
    const std::int64_t x_step = to_fixed_point(a);
    const std::int64_t y_step = to_fixed_point(d);
    for (std::int64_t row = begin; row < end; ++row) {
      std::int64_t x = to_fixed_point(c + a / 2 + b / 2) + row * to_fixed_point(b);
      std::int64_t y = to_fixed_point(f + d / 2 + e / 2) + row * to_fixed_point(e);
      const Columns inside = Columns{0, to_.width}
                                 .within(x, x_step, from.width << 16)
                                 .within(y, y_step, from.height << 16);
      std::uint8_t* const out = to_.row(row);
      fill_around(out, inside);
      if (inside.begin == inside.end) continue;
      x += inside.begin * x_step;
      y += inside.begin * y_step;
      if (x_step == 1 << 16 && y_step == 0) {
        std::memcpy(out + inside.begin * kStep, from.row(y >> 16) + (x >> 16) * kStep,
                    (inside.end - inside.begin) * kStep);
        continue;
      }
#pragma GCC unroll 4
      for (std::int64_t i = inside.begin; i < inside.end; ++i, x += x_step, y += y_step) {
        std::memcpy(out + i * kStep, from.row(y >> 16) + (x >> 16) * kStep, kStep);
      }
    }
  }

  void walk(std::int64_t begin, std::int64_t end) const {
    const auto [a, b, c, d, e, f, g, h] = transform_.coefficients;
    const Pixels from = from_;
    double row_x = c + b / 2 + a / 2;
    double row_y = f + e / 2 + d / 2;
    for (std::int64_t row = 0; row < end; ++row, row_x += b, row_y += e) {
      if (row < begin) continue;
      std::uint8_t* const out = to_.row(row);
      double x = row_x;
      double y = row_y;
      for (std::int64_t i = 0, width = to_.width; i < width; ++i, x += a, y += d) {
        const std::int64_t column = index_within(x, from.width);
        const std::int64_t source_row = index_within(y, from.height);
        const bool is_inside = column >= 0 && source_row >= 0;
        std::memcpy(out + i * kStep,
                    is_inside ? from.row(source_row) + column * kStep : transform_.fill.data(),
                    kStep);
      }
    }
  }

  Pixels from_;
  Transform transform_;
  MutablePixels to_;
};

}  // namespace

void pick_nearest(const Pixels& from, const Transform& transform, const MutablePixels& to,
                  const Context& context) {
  if (from.step == 1) return Picker<1>(from, transform, to).run(context);
  if (from.step == 3) return Picker<3>(from, transform, to).run(context);
  Picker<4>(from, transform, to).run(context);
}

}  // namespace foveal::image
