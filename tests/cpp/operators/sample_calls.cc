#include "operators/sample_calls.h"

#include <algorithm>
#include <cstring>
#include <random>

#include "core/fail.h"
#include "core/visit_dtype.h"
#include "foveal/foveal.h"
#include "support/guarded_buffer.h"
#include "support/make_jpeg.h"
#include "support/make_png.h"

namespace foveal::test {
namespace {

using Calls = std::vector<SampleCall>;
using Bytes = std::vector<std::uint8_t>;
using enum DType;

constexpr Layout kLast = Layout::kChannelsLast;

// Element i is value(i, a uniform number from 0 up to 1).
Tensor generated(const Shape& shape, DType dtype, FunctionRef<float(std::int64_t, float)> value) {
  const auto memory =
      std::make_shared<GuardedBuffer<std::byte>>(Spec{shape, dtype}.max_bytes().value());
  const Tensor tensor(MutableTensorView(memory->data(), dtype, shape), memory);
  std::minstd_rand engine(static_cast<unsigned>(tensor.element_count()));
  visit_dtype<std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::int64_t, Float16,
              BFloat16, float, double>(dtype, [&]<class T>() {
    for (std::int64_t i = 0; i < tensor.element_count(); ++i) {
      tensor.data<T>()[i] = static_cast<T>(value(i, static_cast<float>(engine() % 4096) / 4096));
    }
  });
  return tensor;
}

Tensor uniform(const Shape& shape, DType dtype = kFloat32, float low = 0, float high = 255) {
  return generated(shape, dtype, [=](std::int64_t, float u) { return low + u * (high - low); });
}

Tensor listed(const Shape& shape, const std::vector<float>& values) {
  return generated(shape, kFloat32, [&](std::int64_t i, float) { return values[i]; });
}

// Rows that end in (x1, y1, x2, y2) within a square. A fifth column before them is 0.
Tensor boxes(const Shape& shape, float side, float largest, DType dtype = kFloat32) {
  float corner[2] = {};
  return generated(shape, dtype, [&](std::int64_t i, float u) {
    const std::int64_t column = i % shape.back() - (shape.back() - 4);
    if (column < 0) return 0.0F;
    return column < 2 ? corner[column] = u * side : corner[column - 2] + 1 + u * largest;
  });
}

Results listed(const SampleGradients& gradients) {
  return {gradients.input.value(), gradients.coordinates.value()};
}

void add_images(Calls& calls) {
  const Bytes plain = make_jpeg({.height = 90, .width = 120});
  const Bytes turned = make_jpeg({.script = JpegScript::kProgressive, .orientation = 6});
  const Bytes inks = make_jpeg({.color_space = JCS_YCCK, .script = JpegScript::kScanPerChannel});
  calls.push_back({"probe_jpeg", [=](const Context&) {
                     const JpegInfo info = probe_jpeg(turned);
                     return Results{uniform({info.height, info.width}, kUInt8)};
                   }});
  for (const auto& [name, file] : {std::pair{"plain", plain}, {"turned", turned}, {"inks", inks}}) {
    calls.push_back({concat("decode_jpeg ", name), [file = file](const Context& context) {
                       return Results{decode_jpeg(file, {}, context)};
                     }});
  }

  const Bytes png = make_png({.kind = {3, 1, 4}, .is_interlaced = true});
  calls.push_back({"probe_image", [=](const Context&) {
                     const ImageInfo info = probe_image(png);
                     return Results{uniform({info.height, info.width}, kUInt8)};
                   }});
  calls.push_back({"decode_image", [=](const Context& context) {
                     return Results{decode_image(png, {}, context)};
                   }});

  const Tensor frame = uniform({70, 90, 3}, kUInt8);
  calls.push_back({"encode_jpeg", [=](const Context& context) {
                     return Results{decode_jpeg(encode_jpeg(frame.permute({1, 0, 2}), {}, context),
                                                {}, context)};
                   }});
  const auto add_batch = [&](const char* name, LoadBatchOptions options) {
    options.height = 24;
    options.width = 37;
    calls.push_back({concat("load_batch ", name), [=](const Context& context) {
                       const BatchSource sources[] = {plain, turned, inks, frame, png};
                       const Batch batch = load_batch(sources, options, {}, context);
                       // Any failure, recorded or not, must reach the test.
                       if (!batch.errors.empty()) throw Error(batch.errors.begin()->second);
                       return Results{batch.images, batch.transforms};
                     }});
  };
  add_batch("crops", {.crops = std::vector(5, Region{3, 5, 30, 33}),
                      .flips = std::vector{true, false, true, false, true},
                      .mean = std::vector{0.4F, 0.5F, 0.6F},
                      .std = std::vector{0.2F}});
  add_batch("letterbox", {.letterbox = true, .dtype = kUInt8, .output_layout = kLast});
  add_batch("gray", {.color = Color::kGray, .dtype = kFloat16, .on_error = OnError::kRecord});
  add_batch("fast",
            {.resize_shorter = 38, .dtype = kBFloat16, .output_layout = kLast, .fast = true});
}

void add_copies(Calls& calls) {
  for (const DType dtype : {kUInt8, kFloat32}) {
    for (const Shape& shape : {Shape{300, 401, 3}, Shape{50, 70, 67}}) {
      const Tensor x = uniform(shape, dtype);
      calls.push_back({concat("contiguous ", x.spec()), [=](const Context& context) {
                         return Results{contiguous(x.permute({2, 0, 1}), {}, context)};
                       }});
      calls.push_back({concat("strided_slice ", x.spec()), [=](const Context& context) {
                         const StridedSliceOptions flip{
                             .begin = {1, -1}, .end = {-1, 0}, .strides = SliceIndices{1, -1}};
                         return Results{strided_slice(x, flip, {}, context)};
                       }});
    }
  }
}

// An operator and its backward pass, with the result for a gradient.
template <class Forward, class Backward, class Options>
void add_sampler(Calls& calls, std::string_view name, Forward forward, Backward backward,
                 const Tensor& input, const Tensor& where, const Options& options) {
  const std::string variant = concat(input.spec(), " mode ", static_cast<int>(options.mode));
  calls.push_back({concat(name, ' ', variant), [=](const Context& context) {
                     return Results{forward(input, where, options, {}, context)};
                   }});
  if (!is_floating(input.dtype())) return;
  const Tensor grad = forward(input, where, options, {}, {});
  calls.push_back({concat(name, "_backward ", variant), [=](const Context& context) {
                     return listed(backward(grad, input, where, options, {}, context));
                   }});
}

void add_sampling(Calls& calls) {
  const Tensor grid = uniform({2, 61, 67, 2}, kFloat32, -1.1F, 1.1F);
  const auto add_grid = [&](const Tensor& input, const Tensor& where, GridSampleOptions options) {
    add_sampler(calls, "grid_sample", grid_sample, grid_sample_backward, input, where, options);
  };
  add_grid(uniform({2, 3, 40, 50}), grid, {});
  add_grid(uniform({2, 19, 20, 30}), grid, {.padding = Padding::kBorder});
  add_grid(uniform({2, 20, 30, 16}), grid, {.layout = kLast});
  add_grid(uniform({2, 40, 50, 3}, kUInt8), grid, {.layout = kLast});
  add_grid(uniform({2, 2, 40, 50}, kFloat16), grid, {SampleMode::kBicubic, Padding::kReflection});
  add_grid(uniform({2, 2, 40, 50}, kInt64), grid, {SampleMode::kNearest});
  add_grid(uniform({1, 2, 9, 10, 11}, kFloat64), uniform({1, 12, 13, 21, 3}, kFloat64, -1, 1), {});

  const Tensor image = uniform({1, 3, 90, 110});
  const Tensor matrix = listed({1, 2, 3}, {0.9F, 0.2F, 3, -0.2F, 0.9F, 5});
  const WarpOptions warp{.size = {80, 120}};
  add_sampler(calls, "warp_affine", warp_affine, warp_affine_backward, image, matrix, warp);
  add_sampler(calls, "warp_perspective", warp_perspective, warp_perspective_backward, image,
              listed({3, 3}, {0.9F, 0.2F, 3, -0.2F, 0.9F, 5, 1e-3F, 0, 1}), warp);
  add_sampler(calls, "warp_flow", warp_flow, warp_flow_backward, image,
              uniform({1, 90, 110, 2}, kFloat32, 0.2F, 0.8F), WarpFlowOptions{});

  const AffineGridOptions size{{1, 3, 200, 301}};
  calls.push_back({"affine_grid", [=](const Context& context) {
                     return Results{affine_grid(matrix, size, {}, context)};
                   }});
  calls.push_back(
      {"affine_grid_backward", [=, grad = affine_grid(matrix, size)](const auto& context) {
         return Results{affine_grid_backward(grad, size, {}, context)};
       }});
}

void add_resizing(Calls& calls) {
  const auto add = [&](const Tensor& input, const ResizeOptions& options) {
    const std::string variant = concat(input.spec(), " mode ", static_cast<int>(options.mode));
    calls.push_back({concat("resize ", variant), [=](const Context& context) {
                       return Results{resize(input, options, {}, context)};
                     }});
    if (!is_floating(input.dtype())) return;
    calls.push_back({concat("resize_backward ", variant), [=](const Context& context) {
                       return Results{resize_backward(input, options, {}, context)};
                     }});
  };
  add(uniform({2, 200, 301, 3}, kUInt8), {.height = 50, .width = 61, .layout = kLast});
  add(uniform({2, 3, 60, 70}, kUInt8), {90, 101, ResizeMode::kBicubic, false});
  add(uniform({2, 5, 90, 110}), {41, 53, ResizeMode::kLanczos});
  add(uniform({2, 30, 40, 9}, kBFloat16), {70, 83, ResizeMode::kBilinear, false, kLast});
  add(uniform({2, 4, 50, 60}, kFloat16), {120, 131, ResizeMode::kNearest});
}

void add_augmentation(Calls& calls) {
  const auto add = [&]<class Options>(const char* name, auto function, const Tensor& input,
                                      const Options& options) {
    calls.push_back(
        {concat(name, " ", input.spec(), " ", calls.size()),
         [=](const Context& context) { return Results{function(input, options, {}, context)}; }});
  };
  const Tensor planes = uniform({3, 3, 150, 203}, kUInt8);
  const Tensor pixels = uniform({1, 301, 333, 3}, kUInt8);
  using enum Adjustment;
  for (const Adjustment adjustment : {kContrast, kSaturation, kSharpness, kHue, kSolarize}) {
    add("adjust", adjust, planes, AdjustOptions{adjustment, {0.1, 0.3, 0.5}});
    add("adjust", adjust, pixels, AdjustOptions{adjustment, {0.4}, kLast});
  }
  for (const Adjustment adjustment : {kGrayscale, kAutocontrast, kEqualize}) {
    add("adjust", adjust, pixels, AdjustOptions{adjustment, {}, kLast});
  }
  add("normalize", normalize, planes, NormalizeOptions{{0.4, 0.5, 0.6}, {0.2}, kBFloat16});
  add("normalize", normalize, pixels, NormalizeOptions{{0.4, 0.5, 0.6}, {0.2}, kFloat64, kLast});
  add("gaussian_blur", gaussian_blur, planes, GaussianBlurOptions{{{0.7}, {3, 40}, {200}}});
  add("gaussian_blur", gaussian_blur, pixels, GaussianBlurOptions{{{2}}, std::nullopt, kLast});
  add("gaussian_blur", gaussian_blur, pixels, GaussianBlurOptions{{{2}}, Shape{5, 9}, kLast});
  add("gaussian_blur_backward", gaussian_blur_backward, uniform({2, 2, 9, 40, 51}, kFloat16),
      GaussianBlurOptions{{{1}, {2}}, Shape{5}});
  for (const SampleMode mode :
       {SampleMode::kNearest, SampleMode::kBilinear, SampleMode::kBicubic}) {
    add("pillow_transform", pillow_transform, planes,
        PillowTransformOptions{{{0.9, 0.3, -9, -0.3, 0.9, 30, 0.001, 0}}, Shape{140, 190}, mode});
    add("pillow_transform", pillow_transform, pixels,
        PillowTransformOptions{{{1, 0.3, 0, 0, 1, 0}}, std::nullopt, mode, {1, 2, 3}, kLast});
  }
}

void add_suppression(Calls& calls) {
  for (const auto& [count, dtype] : {std::pair{300, kFloat64}, {3000, kFloat32}}) {
    const Tensor corners = boxes({count, 4}, 400, 40, dtype);
    const Tensor scores = uniform({count}, dtype);
    const Tensor classes = uniform({count}, kInt32, 0, 5);
    calls.push_back({concat("nms ", count), [=](const Context& context) {
                       return Results{nms(corners, scores, {}, context)};
                     }});
    calls.push_back({concat("batched_nms ", count), [=](const Context& context) {
                       return Results{batched_nms(corners, scores, classes, {}, context)};
                     }});
    calls.push_back({concat("nms_padded ", count), [=](const Context& context) {
                       const PaddedIndices kept =
                           nms_padded(corners, scores, {}, {.max_output = 100}, context);
                       return Results{kept.indices, kept.count};
                     }});
  }
  calls.push_back({"onnx_nms", [corners = boxes({2, 400, 4}, 200, 40),
                                scores = uniform({2, 3, 400})](const Context& context) {
                     return Results{onnx_nms(corners, scores, {}, context)};
                   }});
  for (const bool multi_label : {false, true}) {
    const Tensor head = uniform({2, 12, 1003}, multi_label ? kFloat16 : kFloat32);
    calls.push_back({concat("decode_detections ", head.spec()), [=](const Context& context) {
                       return decode_detections(
                           head, {.score_threshold = 230, .multi_label = multi_label}, context);
                     }});
  }
}

void add_rois(Calls& calls) {
  const auto add = [&](const Tensor& input, Layout layout, std::int64_t ratio) {
    const Tensor rois = boxes({40, 5}, 25, 15);
    const RoiAlignOptions align{.output_size = {7, 5}, .sampling_ratio = ratio, .layout = layout};
    const RoiPoolOptions pool{.output_size = {7, 5}, .layout = layout};
    const RoiPoolResult pooled = roi_pool_with_argmax(input, rois, pool);
    calls.push_back({concat("roi_align ", input.spec()), [=](const Context& context) {
                       return Results{roi_align(input, rois, align, {}, context)};
                     }});
    calls.push_back({concat("roi_align_backward ", input.spec()), [=](const Context& context) {
                       return Results{roi_align_backward(pooled.values, rois,
                                                         {input.shape(), align}, {}, context)};
                     }});
    calls.push_back({concat("roi_pool ", input.spec()), [=](const Context& context) {
                       return Results{roi_pool(input, rois, pool, {}, context),
                                      roi_pool_with_argmax(input, rois, pool, context).argmax};
                     }});
    calls.push_back({concat("roi_pool_backward ", input.spec()), [=](const Context& context) {
                       return Results{roi_pool_backward(pooled.values, rois, pooled.argmax,
                                                        {input.shape(), pool}, {}, context)};
                     }});
  };
  add(uniform({1, 37, 30, 35}), Layout::kChannelsFirst, 2);
  add(uniform({1, 30, 35, 20}, kFloat16), kLast, -1);
  add(uniform({1, 1, 30, 35}, kFloat64), Layout::kChannelsFirst, 1);
}

void multiply(const Tensor& a, const Tensor& b, const Tensor& result) {
  float* to = result.data<float>();
  for (std::int64_t g = 0; g < a.size(0); ++g) {
    for (std::int64_t i = 0; i < a.size(1); ++i) {
      for (std::int64_t j = 0; j < b.size(2); ++j, ++to) {
        const float* row = a.data<float>() + g * a.stride(0) + i * a.stride(1);
        const float* column = b.data<float>() + g * b.stride(0) + j * b.stride(2);
        const std::int64_t steps[] = {a.stride(2), b.stride(1)};
        *to = 0;
        for (std::int64_t k = 0; k < a.size(2); ++k)
          *to += row[k * steps[0]] * column[k * steps[1]];
      }
    }
  }
}

void add_deformable(Calls& calls) {
  static constexpr auto kProduct = [](const auto&... matrices) { multiply(matrices...); };
  for (const auto& [groups, dtype] : {std::pair{1, kFloat32}, {2, kFloat16}}) {
    const Tensor input = uniform({2, 46, 15, 16}, dtype, -1, 1);
    const Tensor offset = uniform({2, 36, 13, 14}, dtype, -3, 3);
    const Tensor weight = uniform({2, 46 / groups, 3, 3}, dtype, -1, 1);
    const Tensor bias = uniform({2}, dtype);
    const Tensor mask = uniform({2, 18, 13, 14}, dtype, 0, 1);
    const Tensor grad = uniform({2, 2, 13, 14}, dtype, -1, 1);
    calls.push_back({concat("deform_conv2d ", dtype), [=](const Context& context) {
                       return Results{
                           deform_conv2d(input, offset, weight, bias, mask, {}, kProduct, context)};
                     }});
    calls.push_back({concat("deform_conv2d_backward ", dtype), [=](const Context& context) {
                       const auto all = deform_conv2d_backward(grad, input, offset, weight, bias,
                                                               mask, {}, kProduct, {}, context);
                       return Results{*all.input, *all.offset, *all.weight, *all.bias, *all.mask};
                     }});

    const Tensor value = uniform({1, 4 * 5 + 6 * 7, groups, 21}, dtype, -1, 1);
    const Tensor levels = generated({2, 2}, kInt32, [](std::int64_t i, float) { return 4.0F + i; });
    const Tensor locations = uniform({1, 1001, groups, 2, 3, 2}, dtype, -0.2F, 1.2F);
    const Tensor weights = uniform({1, 1001, groups, 2, 3}, dtype, 0, 1);
    const Tensor sums = deformable_attention(value, levels, locations, weights);
    calls.push_back({concat("deformable_attention ", dtype), [=](const Context& context) {
                       return Results{
                           deformable_attention(value, levels, locations, weights, context)};
                     }});
    calls.push_back({concat("deformable_attention_backward ", dtype), [=](const Context& context) {
                       const auto all = deformable_attention_backward(
                           sums, value, levels, locations, weights, {}, context);
                       return Results{*all.value, *all.locations, *all.weights};
                     }});
  }
}

void add_rotated(Calls& calls) {
  const auto scaled = [](std::int64_t i, float u) { return u * (i % 5 / 2 == 1 ? 40 : 400); };
  const Tensor few = generated({101, 5}, kFloat64, scaled);
  const Tensor many = generated({1501, 5}, kFloat32, scaled);
  const Tensor scores = uniform({1501});
  calls.push_back({"rotated_box_iou", [=](const Context& context) {
                     return Results{rotated_box_iou(few, many, context)};
                   }});
  calls.push_back(
      {"rotated_nms", [=, classes = uniform({1501}, kInt32, 0, 2.2F)](const Context& context) {
         return Results{rotated_nms(many, scores, classes, {0.2}, context)};
       }});
}

}  // namespace

const std::vector<SampleCall>& sample_calls() {
  static const Calls calls = [] {
    Calls all;
    for (const auto add : {add_images, add_copies, add_sampling, add_resizing, add_augmentation,
                           add_suppression, add_rois, add_deformable, add_rotated}) {
      add(all);
    }
    return all;
  }();
  return calls;
}

bool identical(const Results& a, const Results& b) {
  return std::ranges::equal(a, b, [](const Tensor& x, const Tensor& y) {
    return x.spec() == y.spec() &&
           (x.empty() || std::memcmp(x.data(), y.data(), x.byte_count()) == 0);
  });
}

}  // namespace foveal::test
