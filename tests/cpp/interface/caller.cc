// A program written against the released headers. That it compiles and links is the test: nothing
// here runs. Add to it and never edit it, since its users could not be edited either.
// test_cpp_interface.py fails if the headers declare something that it does not use.

#include <foveal/foveal.h>

#include <ostream>

namespace foveal_caller {

using namespace foveal;
using std::int64_t;
using std::optional;

// Pins the type of each value.
template <class Expected, class... Values>
void are(const Values&... /*values*/) {
  static_assert((std::is_same_v<Expected, Values> && ...));
}

// Pins the enumerators' values.
template <class... Enumerators>
constexpr bool count_from_zero(Enumerators... enumerators) {
  int next = 0;
  return ((static_cast<int>(enumerators) == next++) && ...);
}

static_assert(count_from_zero(DType::kBool, DType::kUInt8, DType::kInt8, DType::kUInt16,
                              DType::kInt16, DType::kUInt32, DType::kInt32, DType::kUInt64,
                              DType::kInt64, DType::kFloat16, DType::kBFloat16, DType::kFloat32,
                              DType::kFloat64, DType::kComplex64, DType::kComplex128));
static_assert(opaque_dtype(0) == DType::kOpaque);
static_assert(count_from_zero(DeviceType::kCpu, DeviceType::kCuda));
static_assert(count_from_zero(ErrorCode::kInvalidArgument, ErrorCode::kUnsupportedType,
                              ErrorCode::kDecode, ErrorCode::kFileNotFound, ErrorCode::kFileAccess,
                              ErrorCode::kOutOfMemory, ErrorCode::kDevice,
                              ErrorCode::kInterrupted));
static_assert(count_from_zero(Layout::kChannelsFirst, Layout::kChannelsLast));
static_assert(count_from_zero(Color::kRgb, Color::kGray, Color::kUnchanged));
static_assert(count_from_zero(SampleMode::kNearest, SampleMode::kBilinear, SampleMode::kBicubic));
static_assert(count_from_zero(Padding::kZeros, Padding::kBorder, Padding::kReflection));
static_assert(count_from_zero(Coordinates::kNormalized, Coordinates::kPixel));
static_assert(count_from_zero(ResizeMode::kNearest, ResizeMode::kBilinear, ResizeMode::kBicubic,
                              ResizeMode::kLanczos));
static_assert(count_from_zero(PassOrder::kHorizontalFirst, PassOrder::kPillow12,
                              PassOrder::kPillow13));
static_assert(count_from_zero(OnError::kThrow, OnError::kRecord));
static_assert(count_from_zero(Scaling::kDivide, Scaling::kMultiply));
static_assert(count_from_zero(JpegProcess::kBaseline, JpegProcess::kExtended,
                              JpegProcess::kProgressive, JpegProcess::kLossless));
static_assert(count_from_zero(JpegColorSpace::kGray, JpegColorSpace::kYCbCr, JpegColorSpace::kRgb,
                              JpegColorSpace::kCmyk, JpegColorSpace::kYcck,
                              JpegColorSpace::kUnknown));
static_assert(kMaxRank >= 16 && kMaxThreads >= 1024 && kDefaultMaxPixels >= 1 << 28);

void axes(std::span<const int64_t> values) {
  Shape shape = {1, 2};
  const Strides strides(values);
  are<Axes<int64_t>>(shape, strides, Shape::filled(2, 1));
  are<Shape::value_type>(shape[0], strides[0], shape.back(), strides.back());
  are<int64_t*>(shape.data(), shape.begin(), shape.end());
  are<const int64_t*>(strides.data(), strides.begin(), strides.end());
  are<bool>(shape.empty(), shape == strides);
  are<int>(shape.size());
  shape.push_back(3);
  shape.pop_back();
}

void shapes(std::ostream& stream, const Shape& shape) {
  const Dim one = 1;
  const Dim any(0, Dim::kUnbounded);
  are<int64_t>(any.lo, any.hi);
  are<bool>(any.is_known(), any.is_bounded(), any.contains(1), any == one);
  are<Dim>(Dim(), hull(any, one), min(any, one), any + one, any * one);
  are<optional<Dim>>(intersect(any, one));

  DynamicShape growing = {one, any};
  const DynamicShape fixed = shape;
  growing.push_back(one);
  are<DynamicShape>(DynamicShape(fixed.dims()), DynamicShape::unknown_rank(),
                    DynamicShape::of_rank(2));
  are<Dim>(growing[0], fixed[0], fixed.element_count());
  are<bool>(fixed.has_rank(), fixed.contains(shape), fixed == growing);
  are<int>(fixed.rank());
  are<optional<Shape>>(fixed.known());

  const Spec spec{.shape = fixed, .dtype = dtype_of<float>()};
  const Device device{.type = DeviceType::kCuda, .index = 1};
  are<optional<int64_t>>(spec.max_bytes());
  are<bool>(spec == Spec(), device.is_cpu(), device == Device());
  are<bool>(is_opaque(spec.dtype), is_integer(spec.dtype), is_floating(spec.dtype));
  are<int64_t>(size_of(spec.dtype));
  are<std::string>(to_string(spec.dtype));
  are<optional<DType>>(parse_dtype("float32"));
  stream << any << shape << fixed << spec << spec.dtype << device;
}

void tensors(float* data, const Shape& shape, DType dtype, Device device) {
  const Strides strides = contiguous_byte_strides(shape, dtype);
  const TensorView view(data, shape);
  are<TensorView>(TensorView(data, shape, device), TensorView(data, dtype, shape),
                  TensorView(data, dtype, shape, device), TensorView(data, dtype, shape, strides),
                  TensorView(data, dtype, shape, strides, device), view.permute({1, 0}));
  are<const void*>(view.data());
  are<const float*>(view.data<float>());
  are<DType>(view.dtype());
  are<Device>(view.device());
  are<int>(view.rank());
  are<Shape>(view.shape(), view.byte_strides());
  are<int64_t>(view.size(0), view.stride(0), view.element_count(), view.byte_count());
  are<bool>(view.empty(), view.is_contiguous(), view.is_aligned());
  are<Spec>(view.spec());

  const MutableTensorView writable(data, shape);
  are<MutableTensorView>(
      MutableTensorView(data, shape, device), MutableTensorView(data, dtype, shape),
      MutableTensorView(data, dtype, shape, device), MutableTensorView(data, dtype, shape, strides),
      MutableTensorView(data, dtype, shape, strides, device), writable.permute({1, 0}));
  are<float*>(writable.data<float>());
  const Tensor tensor(writable, nullptr);
  are<Tensor>(Tensor::uninitialized(shape, dtype), Tensor::uninitialized(shape, dtype, device));
  are<std::shared_ptr<void>>(tensor.owner());
  are<optional<MutableTensorView>>(Output(tensor));
}

struct OwnExecutor : Executor {
  int concurrency() const override { return default_executor().concurrency(); }
  void run(int workers, FunctionRef<void()> work) override {
    default_executor().run(workers, [&] { work(); });
  }
};

struct OwnAllocator : Allocator {
  std::shared_ptr<void> allocate_scratch(std::size_t bytes, Placement where) override {
    return default_allocator().allocate_scratch(bytes, where);
  }
  Tensor allocate_result(const Shape& shape, DType dtype, Placement where) override {
    return default_allocator().allocate_result(shape, dtype, where);
  }
};

void runtime(void* pointer, std::span<const Spec> inputs) {
  OwnExecutor executor;
  OwnAllocator allocator;
  are<Context>(
      Context{.executor = &executor, .allocator = &allocator, .stream = pointer, .interrupted = [] {
                return false;
              }});
  synchronize({.device = Device(), .stream = pointer});
  advise_huge_pages(pointer, 1);
  set_num_threads(get_num_threads());
  set_simd_target(simd_targets().front());
  const BuildInfo info = build_info();
  are<std::string>(info.version, info.simd, info.jpeg, info.cuda);
  const Error error(ErrorCode::kDecode, "message");
  are<ErrorCode>(error.code());
  static_assert(std::is_base_of_v<std::runtime_error, Error>);

  are<std::span<const Operator* const>>(operators());
  const Operator& op = find_operator("nms");
  are<std::string_view>(op.name);
  are<std::span<const std::string_view>>(op.inputs, op.attributes);
  are<std::span<const DType>>(op.dtypes);
  are<bool>(op.has_cuda_kernel);
  are<Spec>(op.rule(inputs, {}), infer("nms", inputs), infer("nms", inputs, NmsOptions()));
}

// Each operator is called with its required arguments, and with all of them.
struct Arguments {
  const TensorView& x;
  const Spec& spec;
  const Output& out;
  const Context& context;
  Layout layout;
};

void jpeg(const Arguments& arguments, const std::vector<std::uint8_t>& bytes) {
  const auto& [x, spec, out, context, layout] = arguments;
  const ImageSource source = bytes;
  are<ImageSource>(ImageSource("a.jpg"), ImageSource(std::string()),
                   ImageSource(std::filesystem::path()), ImageSource(std::span<const std::byte>()));
  are<std::string>(source.path());
  are<std::span<const std::uint8_t>>(source.bytes());
  are<std::string_view>(detect_format(source));

  const JpegInfo info = probe_jpeg(source);
  are<JpegInfo>(
      probe_jpeg_stream(ReadAt([](int64_t, std::span<std::uint8_t> to) { return to.size(); })));
  are<int64_t>(info.height, info.width, info.display_height(), info.display_width());
  are<int>(info.channels, info.precision, info.orientation);
  are<bool>(info.arithmetic, info.hierarchical, info.progressive(), info == JpegInfo(),
            source.is_path());
  are<JpegProcess>(info.process);
  are<JpegColorSpace>(info.color_space);
  are<std::string>(info.subsampling);

  const Region region{.top = 0, .left = 0, .height = 1, .width = 1};
  are<bool>(region == Region());
  const DecodeJpegOptions options{.color = Color::kGray,
                                  .apply_orientation = true,
                                  .region = region,
                                  .allow_truncated = true,
                                  .max_pixels = 1,
                                  .on_truncated = [](const std::string&) {},
                                  .strict = true};
  are<Tensor>(decode_jpeg(source), decode_jpeg(source, options, context));
  are<Spec>(infer_decode_jpeg(info), infer_decode_jpeg(info, options), infer_decode_jpeg(spec),
            infer_decode_jpeg(spec, options));

  const LoadBatchOptions loading{
      .height = 1,
      .width = 1,
      .crops = std::vector{region},
      .resize_shorter = 1,
      .letterbox = true,
      .fill = {0},
      .flips = std::vector{true},
      .color = Color::kRgb,
      .interpolation = ResizeMode::kBicubic,
      .pass_order = PassOrder::kPillow13,
      .mean = std::vector{0.5F},
      .std = std::vector{0.5F},
      .scaling = Scaling::kMultiply,
      .dtype = DType::kUInt8,
      .output_layout = layout,
      .apply_orientation = true,
      .allow_truncated = true,
      .max_pixels = 1,
      .fast = true,
      .on_error = OnError::kRecord,
      .decode_other = [](int64_t) { return Tensor::uninitialized({}, DType::kUInt8); },
      .strict = true};
  const BatchSource sources[] = {source, x};
  const Batch batch = load_batch(sources, loading);
  are<Batch>(load_batch(sources, loading, out, context));
  are<Tensor>(batch.images, batch.transforms);
  are<std::map<int64_t, Error>>(batch.errors);
  are<std::map<int64_t, std::string>>(batch.truncated);
  are<Spec>(infer_load_batch(spec, loading));
}

void copies(const Arguments& arguments, std::span<const int64_t> values) {
  const auto& [x, spec, out, context, layout] = arguments;
  const SliceIndices indices = {1, std::nullopt};
  are<SliceIndices>(SliceIndices(values), SliceIndices(std::vector<SliceIndices::Value>()),
                    SliceIndices::unknown(), SliceIndices::unknown(2));
  are<Dim>(indices.length());
  are<optional<int64_t>>(indices[0]);
  const StridedSliceOptions options{.begin = indices,
                                    .end = indices,
                                    .strides = indices,
                                    .begin_mask = 0,
                                    .end_mask = 0,
                                    .ellipsis_mask = 0,
                                    .new_axis_mask = 0,
                                    .shrink_axis_mask = 0};
  are<Tensor>(strided_slice(x, options), strided_slice(x, options, out, context), contiguous(x),
              contiguous(x, out, context));
  are<TensorView>(strided_slice_view(x, options));
  are<Spec>(infer_strided_slice(spec, options), infer_contiguous(spec));
  are<optional<StridedSliceOptions>>(match_strided_slice({2}, {1}, {1}),
                                     match_strided_slice({2}, {1}, {1}, 1));
  const CopyPlan plan = plan_copy(x);
  are<Shape>(plan.shape, plan.byte_strides);
  are<std::string_view>(plan.kernel);
}

void sampling(const Arguments& arguments, SampleMode mode, Padding padding) {
  const auto& [x, spec, out, context, layout] = arguments;
  const SampleBackwardOptions wanted{.input = true, .coordinates = true, .deterministic = true};
  const GridSampleOptions grid{.mode = mode,
                               .padding = padding,
                               .align_corners = true,
                               .coordinates = Coordinates::kPixel,
                               .layout = layout,
                               .output_layout = layout};
  are<Tensor>(grid_sample(x, x), grid_sample(x, x, grid, out, context));
  are<Spec>(infer_grid_sample(spec, spec), infer_grid_sample(spec, spec, grid));
  const SampleGradients gradients = grid_sample_backward(x, x, x);
  are<SampleGradients>(grid_sample_backward(x, x, x, grid, wanted, context));
  are<optional<Tensor>>(gradients.input, gradients.coordinates);

  const AffineGridOptions affine{.size = {1, 1, 1, 1}, .align_corners = true};
  are<Tensor>(affine_grid(x, affine), affine_grid(x, affine, out, context),
              affine_grid_backward(x, affine), affine_grid_backward(x, affine, out, context));
  are<Spec>(infer_affine_grid(spec, affine));

  const WarpOptions warp{.size = {1, 1},
                         .mode = mode,
                         .padding = padding,
                         .inverse = true,
                         .fill = 0.5,
                         .layout = layout,
                         .output_layout = layout};
  const WarpFlowOptions flow{
      .mode = mode, .padding = padding, .fill = 0.5, .layout = layout, .output_layout = layout};
  are<Tensor>(warp_affine(x, x, warp), warp_affine(x, x, warp, out, context),
              warp_perspective(x, x, warp), warp_perspective(x, x, warp, out, context),
              warp_flow(x, x), warp_flow(x, x, flow, out, context));
  are<Spec>(infer_warp_affine(spec, spec, warp), infer_warp_perspective(spec, spec, warp),
            infer_warp_flow(spec, spec), infer_warp_flow(spec, spec, flow));
  are<SampleGradients>(
      warp_affine_backward(x, x, x, warp), warp_affine_backward(x, x, x, warp, wanted, context),
      warp_perspective_backward(x, x, x, warp),
      warp_perspective_backward(x, x, x, warp, wanted, context), warp_flow_backward(x, x, x),
      warp_flow_backward(x, x, x, flow, wanted, context));

  const ResizeOptions size{.height = 1,
                           .width = 1,
                           .mode = ResizeMode::kLanczos,
                           .antialias = true,
                           .layout = layout,
                           .output_layout = layout,
                           .pass_order = PassOrder::kPillow12};
  are<Tensor>(resize(x, size), resize(x, size, out, context), resize_backward(x, size),
              resize_backward(x, size, out, context));
  are<Spec>(infer_resize(spec, size), infer_resize_backward(spec, size));
  are<Tensor>(resize(x, {.mode = ResizeMode::kBox}), resize(x, {.mode = ResizeMode::kHamming}),
              resize(x, {.align_corners = true, .depth = 1}));
}

void augmentation(const Arguments& arguments) {
  const auto& [x, spec, out, context, layout] = arguments;
  are<Tensor>(warp_affine(x, x, {.channel_fills = {1, 2}}),
              warp_flow(x, x, {.channel_fills = {1, 2}}));
  using enum Adjustment;
  static_assert(count_from_zero(kBrightness, kContrast, kSaturation, kSharpness, kHue, kPosterize,
                                kSolarize, kGrayscale, kAutocontrast, kEqualize, kInvert));
  const AdjustOptions hue{
      .adjustment = kHue, .parameter = {0.1}, .layout = layout, .output_layout = layout};
  const NormalizeOptions unit{.mean = {0.5},
                              .std = {0.5},
                              .dtype = DType::kFloat16,
                              .layout = layout,
                              .output_layout = layout};
  const GaussianBlurOptions blur{
      .sigma = {{1.5}}, .kernel_size = Shape{5}, .layout = layout, .output_layout = layout};
  const PillowTransformOptions shear{.coefficients = {{1, 0.3, 0, 0, 1, 0}},
                                     .size = Shape{1, 1},
                                     .mode = SampleMode::kBicubic,
                                     .fill = {128},
                                     .layout = layout,
                                     .output_layout = layout};
  are<Tensor>(adjust(x, hue), adjust(x, hue, out, context), normalize(x, unit),
              normalize(x, unit, out, context), gaussian_blur(x, blur),
              gaussian_blur(x, blur, out, context), gaussian_blur_backward(x, blur),
              gaussian_blur_backward(x, blur, out, context), pillow_transform(x, shear),
              pillow_transform(x, shear, out, context));
  are<Spec>(infer_adjust(spec, hue), infer_normalize(spec, unit), infer_gaussian_blur(spec, blur),
            infer_gaussian_blur_backward(spec, blur), infer_pillow_transform(spec, shear));
}

void suppression(const Arguments& arguments) {
  const auto& [x, spec, out, context, layout] = arguments;
  const NmsOptions options{.iou_threshold = 0.5, .max_output = 1, .score_threshold = 0.5};
  are<Tensor>(nms(x, x), nms(x, x, options, context), batched_nms(x, x, x),
              batched_nms(x, x, x, options, context));
  are<Spec>(infer_nms(spec, spec), infer_nms(spec, spec, options),
            infer_batched_nms(spec, spec, spec), infer_batched_nms(spec, spec, spec, options),
            infer_nms_padded(spec, spec), infer_nms_padded(spec, spec, options),
            infer_batched_nms_padded(spec, spec, spec),
            infer_batched_nms_padded(spec, spec, spec, options));
  const PaddedIndices padded = nms_padded(x, x);
  are<PaddedIndices>(nms_padded(x, x, x, options, context));
  are<Tensor>(padded.indices, padded.count);

  const OnnxNmsOptions onnx{.max_output_per_class = 1,
                            .iou_threshold = 0.5,
                            .score_threshold = 0.5,
                            .center_point_box = true};
  are<Tensor>(onnx_nms(x, x), onnx_nms(x, x, onnx, context));
  are<Spec>(infer_onnx_nms(spec, spec), infer_onnx_nms(spec, spec, onnx));

  const DecodeDetectionsOptions head{.score_threshold = 0.5,
                                     .iou_threshold = 0.5,
                                     .max_output = 1,
                                     .multi_label = true,
                                     .class_agnostic = true};
  are<std::vector<Tensor>>(decode_detections(x), decode_detections(x, head, context));
  are<Spec>(infer_decode_detections(spec), infer_decode_detections(spec, head));
}

void rois(const Arguments& arguments) {
  const auto& [x, spec, out, context, layout] = arguments;
  const RoiAlignOptions align{.output_size = {7, 7},
                              .spatial_scale = 0.5,
                              .sampling_ratio = 2,
                              .aligned = true,
                              .layout = layout,
                              .output_layout = layout};
  const RoiAlignBackwardOptions unalign{.input_shape = x.shape(), .forward = align};
  are<Tensor>(roi_align(x, x), roi_align(x, x, align, out, context),
              roi_align_backward(x, x, unalign), roi_align_backward(x, x, unalign, out, context));
  are<Spec>(infer_roi_align(spec, spec), infer_roi_align(spec, spec, align),
            infer_roi_align_backward(spec, spec, unalign));

  const RoiPoolOptions pool{
      .output_size = {7, 7}, .spatial_scale = 0.5, .layout = layout, .output_layout = layout};
  const RoiPoolBackwardOptions unpool{.input_shape = x.shape(), .forward = pool};
  const RoiPoolResult pooled = roi_pool_with_argmax(x, x);
  are<RoiPoolResult>(roi_pool_with_argmax(x, x, pool, context));
  are<Tensor>(pooled.values, pooled.argmax, roi_pool(x, x), roi_pool(x, x, pool, out, context),
              roi_pool_backward(x, x, x, unpool), roi_pool_backward(x, x, x, unpool, out, context));
  are<Spec>(infer_roi_pool(spec, spec), infer_roi_pool(spec, spec, pool),
            infer_roi_pool_backward(spec, spec, spec, unpool));
}

void suspect_files(const ImageSource& source, const Batch& batch) {
  are<Tensor>(
      decode_jpeg(source, {.on_suspect = [](const std::string&) {}, .allow_padding = true}));
  are<std::map<int64_t, std::string>>(batch.suspect);
}

void deformable_and_rotated(const Arguments& arguments) {
  const auto& [x, spec, out, context, layout] = arguments;
  const auto multiply = [](const Tensor&, const Tensor&, const Tensor&) {};
  const MatrixProduct product = multiply;
  const DeformConv2dOptions options{.stride = {1, 2}, .padding = {1, 1}, .dilation = {2, 1}};
  are<Tensor>(deform_conv2d(x, x, x, {}, {}, {}, product),
              deform_conv2d(x, x, x, x, x, options, multiply, context));
  const DeformConv2dGradients five = deform_conv2d_backward(x, x, x, x, {}, {}, {}, product);
  are<DeformConv2dGradients>(deform_conv2d_backward(
      x, x, x, x, x, x, options, product,
      {.input = true, .offset = true, .weight = true, .bias = true, .mask = true}, context));
  are<std::optional<Tensor>>(five.input, five.offset, five.weight, five.bias, five.mask);
  are<Spec>(infer_deform_conv2d(spec, spec, spec),
            infer_deform_conv2d(spec, spec, spec, spec, spec, options));

  are<Tensor>(deformable_attention(x, x, x, x), deformable_attention(x, x, x, x, context));
  const DeformableAttentionGradients three = deformable_attention_backward(x, x, x, x, x);
  are<DeformableAttentionGradients>(deformable_attention_backward(
      x, x, x, x, x, {.value = true, .locations = true, .weights = true}, context));
  are<std::optional<Tensor>>(three.value, three.locations, three.weights);
  are<Spec>(infer_deformable_attention(spec, spec, spec, spec));

  are<Tensor>(rotated_box_iou(x, x), rotated_box_iou(x, x, context), rotated_nms(x, x),
              rotated_nms(x, x, x, NmsOptions(), context));
  are<Spec>(infer_rotated_box_iou(spec, spec), infer_rotated_nms(spec, spec),
            infer_rotated_nms(spec, spec, spec, NmsOptions()));
}

void image_files(const ImageSource& source, const TensorView& x, const Spec& spec,
                 const Context& context, ReadAt read) {
  const ImageInfo info{.format = "PNG",
                       .height = 2,
                       .width = 3,
                       .channels = 1,
                       .bit_depth = 8,
                       .orientation = 1,
                       .has_palette = true};
  are<bool>(probe_image(source) == info, probe_image_stream(read) == info);
  are<int64_t>(info.display_height(), info.display_width());
  const DecodeImageOptions options{.color = Color::kRgba};
  are<Tensor>(decode_image(source), decode_image(source, options, context));
  are<Spec>(infer_decode_image(info, options), infer_decode_image(spec, options));
  for (const Subsampling subsampling : {Subsampling::k444, Subsampling::k422, Subsampling::k420}) {
    are<std::vector<std::uint8_t>>(
        encode_jpeg(x),
        encode_jpeg(
            x, {.quality = 90, .subsampling = subsampling, .progressive = true, .optimize = true},
            context));
  }
}

}  // namespace foveal_caller

int main() {}
