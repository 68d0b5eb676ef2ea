// Clipping one polygon by another takes decisions, which go wrong for edges that nearly coincide.
// This takes none. In the frame of one box, clamping both coordinates to that box folds the other's
// outline onto the outline of their intersection, plus stretches that enclose nothing. So the area
// is the integral of clamp(x) by clamp(y) along the four edges, which is continuous in every input.

#include "boxes/rotated_box.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <tuple>

namespace foveal::boxes {
namespace {

struct Point {
  double x, y;
};

double clamped(double value, double limit) { return std::min(std::max(value, -limit), limit); }

// The mean of clamped(x, limit) for x between two ends: a mean of its three parts by their lengths.
double mean_clamped(double one, double other, double limit) {
  const double low = std::min(one, other);
  const double high = std::max(one, other);
  const double first = clamped(low, limit);
  const double last = clamped(high, limit);
  const double below = std::min(high, -limit) - std::min(low, -limit);
  const double above = std::max(high, limit) - std::max(low, limit);
  const double length = below + (last - first) + above;
  const double middle = (first + last) / 2;
  const double shift = (limit - middle) * above - (limit + middle) * below;
  return middle + shift / std::max(length, std::numeric_limits<double>::min());
}

double edge_integral(Point from, Point to, const Rectangle& frame) {
  const double start = clamped(from.y, frame.half_height);
  const double end = clamped(to.y, frame.half_height);
  if (start == end) return 0;
  const double slope = (to.x - from.x) / (to.y - from.y);
  const double first = from.x + (start - from.y) * slope;
  const double last = to.x + (end - to.y) * slope;
  return (end - start) * mean_clamped(first, last, frame.half_width);
}

double intersection(const Rectangle& frame, const Rectangle& other) {
  // Differences come first, so the distance from the origin costs no precision.
  const double dx = other.x - frame.x;
  const double dy = other.y - frame.y;
  const Point center{dx * frame.cos - dy * frame.sin, dx * frame.sin + dy * frame.cos};
  double cos = other.cos * frame.cos + other.sin * frame.sin;
  double sin = other.sin * frame.cos - other.cos * frame.sin;
  if (sin == 0) cos = 1;  // A half turn changes nothing.
  if (cos == 0) sin = 1;
  const Point u{other.half_width * cos, -other.half_width * sin};
  const Point v{other.half_height * sin, other.half_height * cos};

  // The integral would leave a rounding error where the answer is exactly 0.
  const double along = std::abs(center.x * cos - center.y * sin) - other.half_width;
  const double across = std::abs(center.x * sin + center.y * cos) - other.half_height;
  if (std::abs(center.x) - frame.half_width >= std::abs(u.x) + std::abs(v.x) ||
      std::abs(center.y) - frame.half_height >= std::abs(u.y) + std::abs(v.y) ||
      along >= std::abs(frame.half_width * cos) + std::abs(frame.half_height * sin) ||
      across >= std::abs(frame.half_width * sin) + std::abs(frame.half_height * cos)) {
    return 0;
  }
  const auto corner = [&](double i, double j) {
    return Point{center.x + (i * u.x + j * v.x), center.y + (i * u.y + j * v.y)};
  };
  const Point corners[] = {corner(-1, -1), corner(1, -1), corner(1, 1), corner(-1, 1)};
  double area = 0;
  for (int i = 0; i < 4; ++i) area += edge_integral(corners[i], corners[(i + 1) % 4], frame);
  return area;
}

}  // namespace

Rectangle Rectangle::of(const RotatedBox<double>& box) {
  // Whole quarter turns are taken off exactly, so upright boxes stay upright.
  int quarters = 0;
  const double radians = std::remquo(box.angle, 90.0, &quarters) * (std::numbers::pi / 180);
  Rectangle r{box.x, box.y, box.width / 2, box.height / 2, std::cos(radians), std::sin(radians)};
  if (quarters % 2 != 0) std::swap(r.half_width, r.half_height);
  r.reach_x = std::abs(r.half_width * r.cos) + std::abs(r.half_height * r.sin);
  r.reach_y = std::abs(r.half_width * r.sin) + std::abs(r.half_height * r.cos);
  const bool has_area = box.width > 0 && r.area() > 0 && std::isfinite(r.area());
  if (!(has_area && std::isfinite(r.x) && std::isfinite(r.y))) {
    r.reach_x = r.reach_y = std::numeric_limits<double>::quiet_NaN();
  }
  return r;
}

double rotated_iou(const Rectangle& a, const Rectangle& b) {
  // The error is in proportion to the frame's area. The other fields only break ties.
  const auto order = [](const Rectangle& r) {
    return std::tuple(r.area(), r.x, r.y, r.half_width, r.sin);
  };
  const bool is_smaller = order(a) < order(b);
  const Rectangle& small = is_smaller ? a : b;
  const Rectangle& large = is_smaller ? b : a;
  const double common = std::min(intersection(small, large), small.area());
  return common > 0 ? common / (large.area() + (small.area() - common)) : 0;
}

}  // namespace foveal::boxes
