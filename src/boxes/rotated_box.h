#pragma once

namespace foveal::boxes {

// As the caller gives it. The angle is in degrees, counter-clockwise with y pointing down.
template <class T>
struct RotatedBox {
  T x;
  T y;
  T width;
  T height;
  T angle;
};

// A rotated box in the form that comparisons take. Its width lies along (cos, -sin).
struct Rectangle {
  double x, y;
  double half_width, half_height;
  double cos, sin;
  // Half the sides of an upright box round it. They are NaN for a box without a positive, finite
  // area, which overlaps nothing.
  double reach_x, reach_y;

  static Rectangle of(const RotatedBox<double>& box);
  static Rectangle of(const RotatedBox<float>& box) {
    return of(RotatedBox<double>{box.x, box.y, box.width, box.height, box.angle});
  }

  bool is_empty() const { return !(reach_x > 0); }
  double area() const { return 4 * half_width * half_height; }
};

// From 0 to 1, and exactly symmetric. Neither is empty.
double rotated_iou(const Rectangle& a, const Rectangle& b);

}  // namespace foveal::boxes
