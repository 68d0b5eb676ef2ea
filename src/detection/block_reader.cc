#include "detection/block_reader.h"

#include <algorithm>

#include "detection/real.h"

namespace foveal {
namespace {

// Rough costs in cycles, for each channel.
constexpr double kScalarTap = 1.2;
constexpr double kVectorTap = 0.1;
constexpr double kRepackedPixel = 0.5;
constexpr double kScalarRepackedPixel = 1.5;
constexpr double kRepackedRowInPixels = 16;
constexpr double kCyclesPerNanosecond = 3;

}  // namespace

ReadSchedule::ReadSchedule(std::string_view op, const TensorView& input, std::span<Region> regions,
                           const Context& context)
    : op_(op),
      context_(context),
      input_(input, context),
      regions_(regions),
      dtype_(input.dtype()),
      block_width_(input_.block_width_in_place()) {
  sort_regions(regions, context);
  double taps = 0;
  double pixels_apart = 0;
  for (const Region& region : regions) {
    taps += region.taps;
    pixels_apart += sweep_over({&region, 1}).pixels;
  }
  const auto channels = static_cast<double>(input_.channels());
  cycles_ = channels * taps * (block_width_ > 1 ? kVectorTap : kScalarTap);
  const int packed_width = packed_block_width(input_.channels());
  if (block_width_ > 1 || packed_width == 1) return;

  // With fewer blocks than threads, an image is cut into bands to keep them busy.
  const std::int64_t blocks = divide_up(input_.channels(), packed_width);
  const std::int64_t threads = context.executor->concurrency();
  const std::int64_t bands = threads > 1 ? divide_up(2 * threads, blocks) : 1;
  std::vector<Sweep> sweeps = sweeps_by_image(divide_up(std::ssize(regions), bands));
  double pixels_shared = 0;
  for (const Sweep& shared : sweeps) pixels_shared += shared.pixels;

  const double packed_cycles =
      static_cast<double>(blocks * packed_width) * taps * kVectorTap +
      channels * std::min(pixels_apart, pixels_shared) *
          (channels >= kNarrowBlock ? kRepackedPixel : kScalarRepackedPixel);
  if (packed_cycles >= cycles_) return;
  cycles_ = packed_cycles;
  dtype_ = real_dtype(input.dtype());
  block_width_ = packed_width;
  repack_ = matrix_copy(dtype_, input.dtype());
  if (pixels_shared < pixels_apart) {
    shared_sweeps_ = std::move(sweeps);
    channels_per_task_ = packed_width;
  }
}

ReadSchedule::Sweep ReadSchedule::sweep_over(std::span<const Region> regions) const {
  Sweep sweep{regions, {input_.width(), 0}, 0, 0};
  std::int32_t rows = 0;
  std::int32_t bottom = 0;
  for (const Region& region : regions) {
    if (region.rows.empty()) continue;
    sweep.columns = {std::min(sweep.columns.begin, region.columns.begin),
                     std::max(sweep.columns.end, region.columns.end)};
    sweep.tallest = std::max(sweep.tallest, region.rows.size());
    rows += std::max(region.rows.end - std::max(region.rows.begin, bottom), 0);
    bottom = std::max(bottom, region.rows.end);
  }
  if (rows == 0) return {regions, {0, 0}, 0, 0};
  // A run shorter than a vector would be repacked one element at a time.
  IndexRange& columns = sweep.columns;
  columns.begin = std::max(std::min(columns.begin, columns.end - 4), 0);
  columns.end = std::min(std::max(columns.end, columns.begin + 4), input_.width());
  sweep.pixels = rows * (columns.size() + kRepackedRowInPixels);
  return sweep;
}

std::vector<ReadSchedule::Sweep> ReadSchedule::sweeps_by_image(std::int64_t longest) const {
  std::vector<Sweep> sweeps;
  for (auto first = regions_.begin(); first != regions_.end();) {
    const auto end =
        std::find_if(first, first + std::min<std::int64_t>(longest, regions_.end() - first),
                     [&](const Region& region) { return region.image != first->image; });
    sweeps.push_back(sweep_over({first, end}));
    first = end;
  }
  return sweeps;
}

ReadSchedule::Sweep ReadSchedule::sweep(std::int64_t index) const {
  return shared_sweeps_.empty() ? sweep_over({&regions_[index], 1}) : shared_sweeps_[index];
}

RingShape ReadSchedule::ring_for(const Sweep& sweep) const {
  return {sweep.tallest, input_.height(), sweep.columns, block_width_, dtype_};
}

void ReadSchedule::run(FunctionRef<void(TaskQueue&)> worker) const {
  const std::int64_t sweeps =
      shared_sweeps_.empty() ? std::ssize(regions_) : std::ssize(shared_sweeps_);
  const std::int64_t tasks = sweeps * divide_up(input_.channels(), channels_per_task_);
  parallel_tasks(context_, tasks, cycles_ / kCyclesPerNanosecond / static_cast<double>(tasks),
                 worker);
}

bool BlockReader::start_task() {
  const std::optional<std::int64_t> task = queue_.next();
  if (!task) return false;
  if (*task > 0) check_interrupted(schedule_.op_, schedule_.context_);
  const std::int64_t channels = schedule_.input_.channels();
  const std::int64_t tasks_per_sweep = divide_up(channels, schedule_.channels_per_task_);
  const ReadSchedule::Sweep sweep = schedule_.sweep(*task / tasks_per_sweep);
  regions_ = sweep.regions;
  channel_ = *task % tasks_per_sweep * schedule_.channels_per_task_;
  end_channel_ = std::min(channel_ + schedule_.channels_per_task_, channels);
  if (schedule_.repack_ == nullptr) return true;

  ring_ = schedule_.ring_for(sweep);
  if (ring_memory_.size() < ring_->bytes()) {
    ring_memory_ = Scratch<std::byte>(schedule_.context_, ring_->bytes());
    // Lanes past the last channel are computed on, and subnormal litter there would be slow.
    if (channels % schedule_.block_width_ != 0) {
      std::fill(ring_memory_.begin(), ring_memory_.end(), std::byte{0});
    }
  }
  return true;
}

void BlockReader::repack_rows(const Region& region, Channels channels) {
  const IndexRange columns = ring_->columns;
  for (next_row_ = std::max(next_row_, region.rows.begin); next_row_ < region.rows.end;
       ++next_row_) {
    schedule_.repack_(ring_->row(ring_memory_.data(), next_row_),
                      schedule_.input_.run(region.image, channels.first, next_row_, columns.begin),
                      channels.count, columns.size());
  }
}

std::optional<BlockReader::Block> BlockReader::next() {
  if (next_region_ == regions_.size()) {
    channel_ += schedule_.block_width_;
    if (channel_ >= end_channel_ && !start_task()) return std::nullopt;
    next_region_ = 0;
    next_row_ = 0;
  }
  const Region& region = regions_[next_region_++];
  const Channels channels = schedule_.input_.block(channel_, schedule_.block_width_);
  const Planes& input = schedule_.input_;
  if (!ring_) {
    const Window window = input.window(region.image, channel_);
    return Block{region.roi, channels, window, window.data};
  }
  repack_rows(region, channels);
  return Block{
      region.roi, channels, ring_->window(ring_memory_.data()),
      input.row_in_turn(region.image, channels, next_region_, next_row_, ring_->columns.begin)};
}

}  // namespace foveal
