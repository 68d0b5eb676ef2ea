// grid_sample and the warps against a plain sum over taps, and their gradients against that sum's
// transpose. Positions are eighths of a pixel, so that no rounding moves one across a jump.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "core/element.h"
#include "draw.h"
#include "foveal/error.h"
#include "foveal/ops/grid_sample.h"
#include "foveal/ops/warp.h"
#include "foveal/runtime.h"
#include "require.h"

namespace foveal::test {
namespace {

enum class Source { kGrid, kFlow, kAffine, kPerspective };
using Position = std::array<double, 3>;  // (x, y, z)

// Axes in any order in memory, which ends where the elements do.
class Array {
 public:
  Array(Input& input, const Shape& shape, DType dtype)
      : shape_(shape), strides_(shape), dtype_(dtype) {
    std::vector<int> order(static_cast<std::size_t>(shape.size()));
    std::iota(order.rbegin(), order.rend(), 0);
    const int form = input.ConsumeIntegralInRange(0, 3);
    if (form == 1) std::rotate(order.begin(), order.end() - 2, order.end() - 1);  // Axis 1 last.
    if (form == 2) std::shuffle(order.begin(), order.end(), std::minstd_rand(draw_seed(input)));
    std::int64_t bytes = size_of(dtype);
    for (const int axis : order) {
      strides_[axis] = form == 2 && input.ConsumeBool() ? 2 * bytes : bytes;
      bytes += (shape[axis] - 1) * strides_[axis];
    }
    memory_.resize(static_cast<std::size_t>(bytes));
  }

  MutableTensorView view() { return {memory_.data(), dtype_, shape_, strides_}; }

 private:
  Shape shape_;
  Strides strides_;
  DType dtype_;
  std::vector<std::byte> memory_;
};

// Of the element with this index in C order.
std::byte* address(const MutableTensorView& view, std::int64_t index) {
  std::byte* element = view.data<std::byte>();
  for (int axis = view.rank() - 1; axis >= 0; index /= view.size(axis--)) {
    element += index % view.size(axis) * view.byte_strides()[axis];
  }
  return element;
}

std::vector<double> read(const MutableTensorView& view) {
  std::vector<double> values;
  for (std::int64_t i = 0; i < view.element_count(); ++i) {
    values.push_back(load_element(address(view, i), view.dtype()));
  }
  return values;
}

template <class Draw>
std::vector<double> fill(const MutableTensorView& view, const Draw& draw) {
  for (std::int64_t i = 0; i < view.element_count(); ++i) {
    store_element(draw(i), address(view, i), view.dtype());
  }
  return read(view);
}

double padded(double position, std::int64_t size, const GridSampleOptions& options) {
  if (options.padding == Padding::kZeros) return position;
  const auto last = static_cast<double>(size - 1);
  const double low = options.align_corners ? 0 : -0.5;
  if (const double span = last - 2 * low; options.padding == Padding::kReflection && span > 0) {
    position = low + span - std::abs(std::fmod(std::abs(position - low), 2 * span) - span);
  }
  return std::clamp(position, 0.0, last);
}

struct Tap {
  std::int64_t pixel;
  double weight;
};

// Those that lie inside the image.
std::vector<Tap> taps_at(double position, std::int64_t size, const GridSampleOptions& options) {
  std::vector<Tap> taps;
  const auto add = [&](double pixel, double weight) {
    if (pixel >= 0 && pixel < double(size)) taps.push_back({std::int64_t(pixel), weight});
  };
  if (options.mode == SampleMode::kBicubic) {
    for (int step = -1; step <= 2; ++step) {
      const double pixel = std::floor(position) + step;
      const double d = std::abs(position - pixel);
      add(padded(pixel, size, options),
          d <= 1 ? (1.25 * d - 2.25) * d * d + 1 : -0.75 * (((d - 5) * d + 8) * d - 4));
    }
    return taps;
  }
  position = padded(position, size, options);
  if (options.mode == SampleMode::kNearest) {
    add(std::nearbyint(position), 1);
  } else {
    add(std::floor(position), 1 - (position - std::floor(position)));
    add(std::floor(position) + 1, position - std::floor(position));
  }
  return taps;
}

void require_near(const Tensor& actual, const std::vector<double>& exact, const char* claim) {
  const DType dtype = actual.dtype();
  double largest = 100;
  for (const double value : exact) largest = std::max(largest, std::abs(value));
  const double share = size_of(dtype) >= 4 ? 2e-5 : dtype == DType::kFloat16 ? 1e-3 : 8e-3;
  const double tolerance = is_integer(dtype) ? 0.51 : share * largest;
  const std::vector<double> values = read(actual);
  for (std::size_t i = 0; i < exact.size(); ++i) {
    const bool is_unsigned = dtype == DType::kUInt8 || dtype == DType::kUInt16;
    const double expected = is_unsigned ? std::max(exact[i], 0.0) : exact[i];
    require(std::abs(values[i] - expected) <= tolerance, claim);
  }
}

class Case {
 public:
  explicit Case(Input& input)
      : input_(input),
        random_(draw_seed(input)),
        source_(input.PickValueInArray(
            {Source::kGrid, Source::kGrid, Source::kFlow, Source::kAffine, Source::kPerspective})),
        dims_(source_ != Source::kPerspective && input.ConsumeIntegralInRange(0, 2) == 0 ? 3 : 2),
        batch_(input.PickValueInArray({1, 1, 2, 9})),
        channels_(input.PickValueInArray({1, 1, 2, 3, 3, 4, 5, 8, 17, 35})),
        dtype_(input.PickValueInArray({DType::kFloat32, DType::kFloat32, DType::kFloat64,
                                       DType::kFloat16, DType::kBFloat16, DType::kUInt8,
                                       DType::kInt16, DType::kUInt16, DType::kInt64})),
        is_wild_(input.ConsumeIntegralInRange(0, 5) == 0),
        from_(draw_sides()),
        to_(source_ == Source::kFlow ? from_ : draw_sides()) {
    const int modes = dtype_ == DType::kInt64 ? 1 : 3;
    options_.mode = static_cast<SampleMode>(input.ConsumeIntegralInRange(0, modes - 1));
    options_.padding = static_cast<Padding>(input.ConsumeIntegralInRange(0, 2));
    options_.align_corners = source_ == Source::kGrid && input.ConsumeBool();
    options_.coordinates = is_wild_ ? Coordinates::kNormalized : Coordinates::kPixel;
  }

  void run() {
    Array image(input_, with_sides({batch_, channels_}, from_), dtype_);
    Array result(input_, with_sides({batch_, channels_}, to_), dtype_);
    Array coordinates(input_, coordinates_shape(),
                      input_.ConsumeBool() ? DType::kFloat32 : DType::kFloat64);
    const auto noise = [&](std::int64_t) { return double(random_() % 100); };
    const std::vector<double> pixels = fill(image.view(), noise);
    coordinates_ = fill(coordinates.view(), [&](std::int64_t i) { return draw_coordinate(i); });

    const Tensor sampled = forward(image.view(), coordinates.view(), result.view());
    std::vector<double> expected(static_cast<std::size_t>(sampled.element_count()));
    for_each_tap([&](auto to, auto from, double weight) { expected[to] += weight * pixels[from]; });
    if (!is_wild_) require_near(sampled, expected, "a sample is the sum of its taps");
    if (is_integer(dtype_)) return;

    const std::vector<double> incoming = fill(result.view(), noise);
    const SampleGradients gradients = backward(result.view(), image.view(), coordinates.view());
    expected.assign(pixels.size(), 0);
    for_each_tap(
        [&](auto to, auto from, double weight) { expected[from] += weight * incoming[to]; });
    if (is_wild_ || (dtype_ == DType::kFloat16 && std::ranges::max(expected) > 6e4)) return;
    require_near(*gradients.input, expected, "the input's gradient is the transpose");
  }

 private:
  using Sides = std::array<std::int64_t, 3>;  // (width, height, depth)

  Sides draw_sides() {
    Sides sides = {1, 1, 1};
    std::int64_t room = std::max<std::int64_t>(2400 / (batch_ * channels_), 1);
    for (int axis = 0; axis < dims_; ++axis) {
      const std::int64_t longest = input_.PickValueInArray({3, 12, 40, 300});
      room /= sides[axis] = input_.ConsumeIntegralInRange<std::int64_t>(1, std::min(longest, room));
    }
    return sides;
  }

  Shape with_sides(Shape shape, const Sides& sides) const {
    for (int axis = dims_ - 1; axis >= 0; --axis) shape.push_back(sides[axis]);
    return shape;
  }

  bool has_matrix() const { return source_ >= Source::kAffine; }
  int matrix_rows() const { return source_ == Source::kPerspective ? 3 : dims_; }

  Shape coordinates_shape() const {
    if (has_matrix()) return {batch_, matrix_rows(), dims_ + 1};
    Shape shape = with_sides({batch_}, to_);
    shape.push_back(dims_);
    return shape;
  }

  double eighths(std::int64_t low, std::int64_t high) {
    return double(std::uniform_int_distribution(8 * low, 8 * high)(random_)) / 8;
  }

  double draw_coordinate(std::int64_t index) {
    constexpr double kWild[] = {NAN, INFINITY, -INFINITY, 3e38, -0x1p31, 0x1p31, 0x1p63, 1e-40};
    if (is_wild_ && random_() % 8 == 0) return kWild[random_() % std::size(kWild)];
    if (source_ == Source::kGrid && !is_wild_) return eighths(-4, from_[index % dims_] + 3);
    const std::int64_t entry = index % (matrix_rows() * (dims_ + 1));
    if (source_ == Source::kPerspective && !is_wild_ && entry >= 6) return entry == 8 ? 2 : 0;
    return eighths(-2, 2);
  }

  Position position_of(std::int64_t n, std::int64_t point, std::int64_t points) const {
    const Sides pixel = {point % to_[0], point / to_[0] % to_[1], point / to_[0] / to_[1]};
    Position position = {};
    for (int axis = 0; axis < dims_; ++axis) {
      if (has_matrix()) {
        const double* row = coordinates_.data() + (n * matrix_rows() + axis) * (dims_ + 1);
        position[axis] = std::inner_product(row, row + dims_, pixel.begin(), row[dims_]);
        if (source_ == Source::kPerspective) position[axis] /= 2;
      } else {
        position[axis] = coordinates_.data()[(n * points + point) * dims_ + axis];
        if (source_ == Source::kFlow) position[axis] += double(pixel[axis]);
      }
    }
    return position;
  }

  // Calls body(index in the result, index in the image, weight).
  template <class Body>
  void for_each_tap(const Body& body) const {
    const std::int64_t points = is_wild_ ? 0 : to_[0] * to_[1] * to_[2];
    const std::int64_t plane = from_[0] * from_[1] * from_[2];
    for (std::int64_t i = 0; i < batch_ * points; ++i) {
      const std::int64_t n = i / points;
      const Position position = position_of(n, i % points, points);
      std::vector<Tap> window = {{0, 1}};
      for (int axis = dims_ - 1; axis >= 0; --axis) {
        std::vector<Tap> wider;
        for (const Tap& inner : taps_at(position[axis], from_[axis], options_)) {
          for (const Tap& outer : window) {
            wider.push_back({outer.pixel * from_[axis] + inner.pixel, outer.weight * inner.weight});
          }
        }
        window = std::move(wider);
      }
      for (const Tap& tap : window) {
        for (std::int64_t c = n * channels_; c < (n + 1) * channels_; ++c) {
          body(std::size_t(c * points + i % points), std::size_t(c * plane + tap.pixel),
               tap.weight);
        }
      }
    }
  }

  WarpOptions warp() const {
    return {.size = with_sides({}, to_),
            .mode = options_.mode,
            .padding = options_.padding,
            .inverse = true};
  }
  WarpFlowOptions flow() const { return {.mode = options_.mode, .padding = options_.padding}; }

  Tensor forward(const TensorView& image, const TensorView& where, const Output& result) const {
    const Output out = input_.ConsumeBool() ? result : std::nullopt;
    if (source_ == Source::kGrid) return grid_sample(image, where, options_, out);
    if (source_ == Source::kFlow) return warp_flow(image, where, flow(), out);
    return (source_ == Source::kAffine ? warp_affine : warp_perspective)(image, where, warp(), out,
                                                                         {});
  }

  SampleGradients backward(const TensorView& grad, const TensorView& image,
                           const TensorView& where) const {
    const SampleBackwardOptions wanted{.coordinates = input_.ConsumeBool()};
    if (source_ == Source::kGrid) return grid_sample_backward(grad, image, where, options_, wanted);
    if (source_ == Source::kFlow) return warp_flow_backward(grad, image, where, flow(), wanted);
    return (source_ == Source::kAffine ? warp_affine_backward : warp_perspective_backward)(
        grad, image, where, warp(), wanted, {});
  }

  Input& input_;
  std::minstd_rand random_;
  Source source_;
  int dims_;
  std::int64_t batch_;
  std::int64_t channels_;
  DType dtype_;
  bool is_wild_;  // Coordinates may be anything, and only the sanitizers judge.
  Sides from_;
  Sides to_;
  GridSampleOptions options_;
  std::vector<double> coordinates_;
};

}  // namespace
}  // namespace foveal::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace foveal::test;
  run_with_noise({data, size}, [](Input& input) { Case(input).run(); });
  return 0;
}
