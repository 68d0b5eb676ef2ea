#include "sampling/cpu/tiled_pass.h"

#include "core/host_memory.h"
#include "core/parallel.h"
#include "layout/copy.h"
#include "layout/kernels/kernels.h"
#include "layout/pack_planes.h"
#include "sampling/cpu/kernels/wide.h"

namespace foveal::sampling {
namespace {

constexpr std::int64_t kMaxTilePixels = 16384;
// What the results of a tile, or of a run, may take until they are put in the output's order.
constexpr std::int64_t kTileStagingBytes = 128 << 10;
constexpr std::int64_t kRunStagingBytes = 32 << 10;
static_assert(kRunPixels <= layout::kMaxNonTemporalPixels);
constexpr std::int64_t kSweepLeadBytes = 512 << 10;
// After the wide kernels have declined a whole run, they are not asked about so many more.
constexpr int kNarrowRuns = 7;

// A kernel, and how it wants its work.
template <class W>
struct Method {
  TransferKernel<W> kernel;
  bool writes_planes;  // Else it writes each pixel's channels side by side.
  Groups groups;
  int overread = 0;
};

template <class W>
Method<W> choose_method(const Sampler& sampler, const TensorView& input, const TensorView& output) {
  const DType dtype = input.dtype();
  const int taps = tap_count(sampler.mode);
  const std::int64_t channels = input.size(1);
  const bool is_packed = channels > 1 && input.stride(1) == 1;
  const Groups packs(channels, output.stride(1) == 1 ? 256 : 64, kMaxLanes);
  const Groups planes = plane_groups(channels, pixel_count(output));
  if constexpr (std::is_same_v<W, float>) {
    if (taps == 1 && is_packed)
      return {nearest_packed_kernel(size_of(dtype), channels), false, packs};
  }
  if (is_packed && channels >= kMaxLanes) {
    return {packed_kernel<W>(dtype, taps, sampler.dims), false, packs};
  }
  if (is_packed && sampler.dims == 2 && input.stride(4) == channels) {
    if (const auto kernel = interleaved_kernel<W>(dtype, taps, channels)) {
      const bool is_alike =
          output.stride(1) == 1 && pixel_stride(output) == channels * size_of(dtype);
      return {kernel, !is_alike, planes, 1};
    }
  }
  return {kernel_for_planes<W>(sampler, dtype), true, planes};
}

// The kernels that take a method's place with AVX-512. They write the output directly.
struct WideMethod {
  WideLocate locate = nullptr;
  WideBlend blend = nullptr;
  bool finds_patches = false;
};

WideMethod choose_wide_method(const Sampler& sampler, const Sources& sources,
                              const Lattice& lattice, const TensorView& input,
                              const TensorView& output) {
  const WideLocate locate = wide_locate_kernel(sampler, lattice, sources.in_float64());
  if (locate == nullptr) return {};
  const int taps = tap_count(sampler.mode);
  const std::int64_t channels = input.size(1);
  const bool has_words = taps == 1 ? size_of(input.dtype()) == 4 : input.dtype() == DType::kFloat32;
  if (has_words && pixel_stride(output) == 4) {
    // What they decline goes to the method's kernel, which must write planes too.
    if (input.stride(4) == 1 && (input.stride(1) != 1 || channels == 1))
      return {locate, wide_planes_kernel(taps, sampler.dims), sampler.dims == 2};
    if (taps == 2 && input.stride(1) == 1 && channels == kWideLanes && sampler.dims == 2)
      return {locate, wide_unpacking_kernel()};
  }
  if (input.dtype() == DType::kUInt8 && taps == 2 && sampler.dims == 2 && input.stride(1) == 1 &&
      input.stride(4) == channels && output.stride(1) == 1 && pixel_stride(output) == channels) {
    return {locate, wide_bytes_kernel(channels), true};
  }
  return {};
}

// How a kernel's results reach the output.
enum class Route {
  kDirect,    // The output's order is the kernel's.
  kUnpacked,  // Pixels of many 32-bit channels become planes, run by run.
  kStaged,    // Each tile is copied.
};

Route choose_route(bool writes_planes, const TensorView& output) {
  const std::int64_t bytes = size_of(output.dtype());
  const bool has_planes = pixel_stride(output) == bytes;
  if (writes_planes ? has_planes : output.stride(1) == 1) return Route::kDirect;
  return has_planes && bytes == 4 && output.size(1) >= kMaxLanes ? Route::kUnpacked
                                                                 : Route::kStaged;
}

template <class W>
class TiledPass {
 public:
  // `copy` is null unless the input is its view.
  TiledPass(const SamplePlan& plan, const Sources& sources, const TensorView& input,
            PackedCopy* copy, const MutableTensorView& output)
      : plan_(plan),
        sources_(sources),
        input_(input),
        copy_(copy),
        output_(output),
        bytes_(size_of(input.dtype())),
        out_pixel_bytes_(*pixel_stride(output)),
        is_large_(suits_non_temporal_stores(plan.output)),
        method_(choose_method<W>(plan.sampler, input, output)),
        lattice_(lattice_of(input, plan.sampler)),
        wide_(choose_wide_method(plan.sampler, sources, lattice_, input, output)),
        route_(wide_.blend ? Route::kDirect : choose_route(method_.writes_planes, output)),
        tiling_(output, tile_pixels()),
        sweep_lead_(sweep_lead()) {
    lattice_.overread = method_.overread;
  }

  void run(std::int64_t first_image, const Context& context) const {
    const Groups& groups = method_.groups;
    const std::int64_t per_image = groups.count() * tiling_.count();
    const double nanoseconds = static_cast<double>(tiling_.max_pixels()) *
                               nanoseconds_per_pixel(plan_.sampler, groups.max_width());
    const auto make_worker = [&] {
      return Worker{Locator<W>(sources_, plan_.sampler, false, tiling_.pixels_ahead(), context),
                    common_transfer(), allocate_staging(context), serial(context),
                    Poller(plan_.op, context)};
    };
    const auto write_tile = [&](Worker& worker, std::int64_t step) {
      worker.poller.before_work(nanoseconds);
      // Divisions would be much of the work on a tiny image.
      const std::int64_t n = per_image == 1 ? step : step / per_image;
      const std::int64_t group = groups.count() == 1 ? 0 : step % per_image / tiling_.count();
      const OutputTile tile = tiling_[step - n * per_image - group * tiling_.count()];
      worker.source = &worker.locator.select_image(first_image + n);
      worker.transfer.channels = groups.width(group);
      worker.transfer.from =
          input_.data<std::byte>() + plane_offset(input_, n, groups.begin(group));
      std::byte* out = output_.data<std::byte>() + plane_offset(output_, n, groups.begin(group));
      if (route_ == Route::kDirect) write_directly(tile, worker, out);
      if (route_ == Route::kUnpacked) write_unpacked(tile, worker, out);
      if (route_ == Route::kStaged) write_staged(tile, worker, out);
      if (is_large_ && (wide_.blend || !method_.writes_planes)) layout::fence_non_temporal_stores();
    };
    run_steps(context, input_.size(0) * per_image, nanoseconds, make_worker, write_tile);
  }

 private:
  struct Worker {
    Locator<W> locator;
    Transfer transfer;
    Scratch<std::byte> staging;
    Context context;
    Poller poller;
    const Source* source = nullptr;
    int narrow_runs = 0;
  };

  std::int64_t group_bytes() const { return method_.groups.max_width() * bytes_; }

  std::int64_t tile_pixels() const {
    const std::int64_t bytes = kTileStagingBytes * (route_ == Route::kDirect ? 4 : 1);
    return std::clamp<std::int64_t>(bytes / group_bytes() / 64 * 64, 64, kMaxTilePixels);
  }

  std::int64_t unpacked_pixels() const {
    return std::clamp<std::int64_t>(kRunStagingBytes / group_bytes() / 16 * 16, 16, kRunPixels);
  }

  Scratch<std::byte> allocate_staging(const Context& context) const {
    if (route_ == Route::kDirect) return {};
    const std::int64_t pixels = route_ == Route::kStaged ? tiling_.max_pixels() : unpacked_pixels();
    return {context, pixels * group_bytes()};
  }

  Transfer common_transfer() const {
    Transfer transfer{.lattice_channel_stride = input_.stride(1),
                      .run_channel_stride = output_.stride(1),
                      .run_pixel_stride = out_pixel_bytes_ / bytes_,
                      .ahead = bytes_ahead(lattice_, plan_.sampler.dims, bytes_)};
    if (route_ == Route::kDirect) transfer.run_ahead = tiling_.pixels_ahead() * out_pixel_bytes_;
    set_fill(plan_.sampler.fill, input_.dtype(), transfer);
    return transfer;
  }

  // Memory delivers far more in order than window by window. So if pixels of many channels are
  // about to be read whole, they are fetched in order, this many pixels ahead of the output. Else
  // it is 0.
  std::int64_t sweep_lead() const {
    const std::int64_t pixel_bytes = input_.size(1) * bytes_;
    const bool sweeps = copy_ == nullptr && !method_.writes_planes && method_.groups.count() == 1 &&
                        pixel_stride(input_) == pixel_bytes &&
                        pixel_count(input_) == pixel_count(output_);
    return sweeps ? kSweepLeadBytes / pixel_bytes : 0;
  }

  void blend(Worker& worker, std::int64_t pixel, int count, std::byte* to) const {
    const auto run = [&](const auto& windows, auto kernel) {
      Transfer& transfer = worker.transfer;
      if (copy_ != nullptr) transfer.sweep = copy_->fill_for(windows.reach, count, worker.context);
      if (sweep_lead_ > 0) {
        const std::int64_t pixel_bytes = transfer.channels * bytes_;
        transfer.sweep = {address_past(transfer.from, (pixel + sweep_lead_) * pixel_bytes),
                          pixel_bytes};
      }
      transfer.to = to;
      kernel(windows, lattice_, transfer);
    };
    if (wide_.blend != nullptr && --worker.narrow_runs < 0) {
      WideWindows windows;
      wide_.locate(*worker.source, lattice_, pixel, count, wide_.finds_patches, windows);
      run(windows, wide_.blend);
      const auto [begin, end] = windows.declined;
      worker.narrow_runs = end - begin == count ? kNarrowRuns : 0;
      if (begin >= end) return;
      pixel += begin;
      count = static_cast<int>(end - begin);
      to += begin * out_pixel_bytes_;
    }
    run(worker.locator.locate(lattice_, pixel, count), method_.kernel);
  }

  void write_directly(const OutputTile& tile, Worker& worker, std::byte* out) const {
    // Whole lines are written to each plane, or for each pixel.
    const std::int64_t steps = wide_.blend ? output_.byte_strides()[1]
                                           : out_pixel_bytes_ | worker.transfer.channels * bytes_;
    tile.for_each_run([&](std::int64_t pixel, int count, std::int64_t /*index*/) {
      std::byte* to = out + pixel * out_pixel_bytes_;
      worker.transfer.non_temporal = is_large_ && is_aligned(to, steps, kCacheLineBytes);
      blend(worker, pixel, count, to);
    });
  }

  void write_unpacked(const OutputTile& tile, Worker& worker, std::byte* out) const {
    Transfer& transfer = worker.transfer;
    transfer.run_channel_stride = 1;
    transfer.run_pixel_stride = transfer.channels;
    const auto write = [&](std::int64_t pixel, int count, std::int64_t /*index*/) {
      blend(worker, pixel, count, worker.staging.data());
      float* planes = reinterpret_cast<float*>(out) + pixel;
      layout::unpack_planes(
          {.from = static_cast<const float*>(transfer.to),
           .to = planes,
           .channel_stride = output_.stride(1),
           .channels = transfer.channels,
           .pixel_stride = transfer.channels,
           .count = count,
           .non_temporal = is_large_ && is_aligned(planes, output_.byte_strides()[1],
                                                   simd::kDefaultVectorBytes)});
    };
    tile.for_each_run(write, unpacked_pixels());
  }

  void write_staged(const OutputTile& tile, Worker& worker, std::byte* out) const {
    Transfer& transfer = worker.transfer;
    transfer.run_channel_stride = method_.writes_planes ? tile.rows * tile.length : 1;
    transfer.run_pixel_stride = method_.writes_planes ? 1 : transfer.channels;
    const std::int64_t step = transfer.run_pixel_stride * bytes_;
    tile.for_each_run([&](std::int64_t pixel, int count, std::int64_t index) {
      blend(worker, pixel, count, worker.staging.data() + index * step);
    });
    const Shape shape = {transfer.channels, tile.rows, tile.length};
    const Strides to = {output_.byte_strides()[1], tile.pitch * out_pixel_bytes_, out_pixel_bytes_};
    const Strides from = {transfer.run_channel_stride * bytes_, tile.length * step, step};
    copy_view({out + tile.begin * out_pixel_bytes_, output_.dtype(), shape, to},
              {worker.staging.data(), output_.dtype(), shape, from}, worker.context);
  }

  const SamplePlan& plan_;
  const Sources& sources_;
  const TensorView& input_;
  PackedCopy* copy_;
  const MutableTensorView& output_;
  std::int64_t bytes_;
  std::int64_t out_pixel_bytes_;
  bool is_large_;
  Method<W> method_;
  Lattice lattice_;
  WideMethod wide_;
  Route route_;
  Tiling tiling_;
  std::int64_t sweep_lead_;
};

void run_pass(const SamplePlan& plan, const Sources& sources, const TensorView& input,
              PackedCopy* copy, const MutableTensorView& output, std::int64_t first_image,
              const Context& context) {
  if (blends_doubles(plan.sampler, input)) {
    return TiledPass<double>(plan, sources, input, copy, output).run(first_image, context);
  }
  TiledPass<float>(plan, sources, input, copy, output).run(first_image, context);
}

}  // namespace

void sample_tiles(const SamplePlan& plan, const Sources& sources, const TensorView& input,
                  const MutableTensorView& output, const Context& context) {
  run_pass(plan, sources, input, nullptr, output, 0, context);
}

void sample_tiles(const SamplePlan& plan, const Sources& sources, PackedCopy& input,
                  const MutableTensorView& output, std::int64_t n, const Context& context) {
  const bool is_shared = context.executor->concurrency() > 1;
  if (is_shared) input.fill(context);
  run_pass(plan, sources, input.view(), &input, output, n, is_shared ? context : serial(context));
}

}  // namespace foveal::sampling
