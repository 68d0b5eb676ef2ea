#include "roi/block_reader.h"

#include <algorithm>

#include "core/real.h"

namespace foveal::roi {
namespace {

// Rough costs in cycles, for each channel.
constexpr double kScalarTap = 1.2;
constexpr double kVectorTap = 0.1;
constexpr double kRepackedPixel = 0.5;
constexpr double kScalarRepackedPixel = 3;
constexpr double kRepackedRowInPixels = 16;

// A larger ring is far from any cache, and costs page faults on each call.
constexpr std::int64_t kMostRingBytes = 32 << 20;

constexpr double kCyclesPerRoi = 300;
constexpr double kCyclesWorthPlanning = 200;  // For each RoI.
constexpr double kCyclesPerTask = 20'000;
constexpr double kCyclesPerNanosecond = 3;

}  // namespace

ReadSchedule::ReadSchedule(std::string_view op, const Planes& input, const Planes& output,
                           std::span<Footprint> footprints, const Context& context)
    : op_(op),
      context_(context),
      input_(input),
      footprints_(footprints),
      dtype_(input.view().dtype()),
      block_width_(input_.block_width_in_place()),
      lanes_(block_size_in_place(block_width_, input.channels(), output)) {
  double taps = 0;
  for (const Footprint& footprint : footprints) taps += footprint.taps;
  const auto channels = static_cast<double>(input_.channels());
  cycles_ = channels * taps * (block_width_ > 1 ? kVectorTap : kScalarTap);
  if (packed_block_width(input_.channels()) > 1 &&
      cycles_ > kCyclesWorthPlanning * static_cast<double>(footprints.size())) {
    sort_footprints(footprints, context);
    if (block_width_ == 1) consider_repacking(taps);
  }
  cycles_ += kCyclesPerRoi * static_cast<double>(footprints.size());
  pieces_per_sweep_ = divide_up(input_.channels(), channels_per_piece_);
  pieces_ = pieces_per_sweep_ *
            (shared_sweeps_.empty() ? std::ssize(footprints) : std::ssize(shared_sweeps_));
  pieces_per_task_ =
      1 + static_cast<std::int64_t>(kCyclesPerTask * static_cast<double>(pieces_) / cycles_);
}

void ReadSchedule::consider_repacking(double taps) {
  const auto channels = static_cast<double>(input_.channels());
  const int packed_width = packed_block_width(input_.channels());
  double pixels_apart = 0;
  for (const Footprint& footprint : footprints_) pixels_apart += sweep_over({&footprint, 1}).pixels;

  // The kernels round differently, so the threads have no say in this choice.
  const std::int64_t blocks = divide_up(input_.channels(), packed_width);
  std::vector<Sweep> sweeps = sweeps_by_image(std::ssize(footprints_));
  double pixels_shared = 0;
  for (const Sweep& shared : sweeps) pixels_shared += shared.pixels;

  const double packed_cycles =
      static_cast<double>(blocks * packed_width) * taps * kVectorTap +
      channels * std::min(pixels_apart, pixels_shared) *
          (channels >= kNarrowBlock ? kRepackedPixel : kScalarRepackedPixel);
  if (packed_cycles >= cycles_) return;
  for (const Sweep& shared : sweeps) {
    const RingShape ring(shared.tallest, input_.height(), shared.columns, packed_width,
                         real_dtype(dtype_));
    if (ring.bytes() > kMostRingBytes) return;
  }
  cycles_ = packed_cycles;
  dtype_ = real_dtype(dtype_);
  block_width_ = lanes_ = packed_width;
  repack_ = layout::matrix_copy(dtype_, input_.view().dtype());
  if (pixels_shared < pixels_apart) {
    // With fewer blocks than threads, an image is cut into bands to keep them busy.
    const std::int64_t threads = context_.executor->concurrency();
    const std::int64_t bands = threads > 1 ? divide_up(2 * threads, blocks) : 1;
    shared_sweeps_ =
        bands > 1 ? sweeps_by_image(divide_up(std::ssize(footprints_), bands)) : std::move(sweeps);
    channels_per_piece_ = packed_width;
  }
}

ReadSchedule::Sweep ReadSchedule::sweep_over(std::span<const Footprint> footprints) const {
  Sweep sweep{footprints, {input_.width(), 0}, 0, 0};
  std::int32_t rows = 0;
  std::int32_t bottom = 0;
  for (const Footprint& footprint : footprints) {
    if (footprint.rows.empty()) continue;
    sweep.columns = {std::min(sweep.columns.begin, footprint.columns.begin),
                     std::max(sweep.columns.end, footprint.columns.end)};
    sweep.tallest = std::max(sweep.tallest, footprint.rows.size());
    rows += std::max(footprint.rows.end - std::max(footprint.rows.begin, bottom), 0);
    bottom = std::max(bottom, footprint.rows.end);
  }
  if (rows == 0) return {footprints, {0, 0}, 0, 0};
  // A run shorter than a vector would be repacked one element at a time.
  IndexRange& columns = sweep.columns;
  columns.begin = std::max(std::min(columns.begin, columns.end - 4), 0);
  columns.end = std::min(std::max(columns.end, columns.begin + 4), input_.width());
  sweep.pixels = rows * (columns.size() + kRepackedRowInPixels);
  return sweep;
}

std::vector<ReadSchedule::Sweep> ReadSchedule::sweeps_by_image(std::int64_t longest) const {
  std::vector<Sweep> sweeps;
  for (auto first = footprints_.begin(); first != footprints_.end();) {
    const auto end =
        std::find_if(first, first + std::min<std::int64_t>(longest, footprints_.end() - first),
                     [&](const Footprint& footprint) { return footprint.image != first->image; });
    sweeps.push_back(sweep_over({first, end}));
    first = end;
  }
  return sweeps;
}

ReadSchedule::Sweep ReadSchedule::sweep(std::int64_t index) const {
  return shared_sweeps_.empty() ? sweep_over({&footprints_[index], 1}) : shared_sweeps_[index];
}

void ReadSchedule::run(FunctionRef<void(TaskQueue&)> worker) const {
  const std::int64_t tasks = divide_up(pieces_, pieces_per_task_);
  parallel_tasks(context_, tasks, cycles_ / kCyclesPerNanosecond / static_cast<double>(tasks),
                 worker);
}

bool BlockReader::start_piece() {
  if (next_piece_ == end_piece_) {
    const std::optional<std::int64_t> task = queue_.next();
    if (!task) return false;
    if (*task > 0) check_interrupted(schedule_.op_, schedule_.context_);
    next_piece_ = *task * schedule_.pieces_per_task_;
    end_piece_ = std::min(next_piece_ + schedule_.pieces_per_task_, schedule_.pieces_);
  }
  const std::int64_t channels = schedule_.input_.channels();
  const std::int64_t index = next_piece_ / schedule_.pieces_per_sweep_;
  channel_ = next_piece_++ % schedule_.pieces_per_sweep_ * schedule_.channels_per_piece_;
  end_channel_ = std::min(channel_ + schedule_.channels_per_piece_, channels);
  if (schedule_.repack_ == nullptr) {
    footprints_ = {&schedule_.footprints_[index], 1};
    return true;
  }

  const ReadSchedule::Sweep sweep = schedule_.sweep(index);
  footprints_ = sweep.footprints;
  ring_.emplace(sweep.tallest, schedule_.input_.height(), sweep.columns, schedule_.block_width_,
                schedule_.dtype_);
  if (ring_memory_.size() < ring_->bytes()) {
    ring_memory_ = Scratch<std::byte>(schedule_.context_, ring_->bytes());
    // Lanes past the last channel are computed on, and subnormal litter there would be slow.
    if (channels % schedule_.block_width_ != 0) {
      std::fill(ring_memory_.begin(), ring_memory_.end(), std::byte{0});
    }
  }
  return true;
}

void BlockReader::repack_rows(const Footprint& footprint, Channels channels) {
  const IndexRange columns = ring_->columns;
  for (next_row_ = std::max(next_row_, footprint.rows.begin); next_row_ < footprint.rows.end;
       ++next_row_) {
    schedule_.repack_(
        ring_->row(ring_memory_.data(), next_row_),
        schedule_.input_.run(footprint.image, channels.first, next_row_, columns.begin),
        channels.count, columns.size());
  }
}

std::optional<BlockReader::Block> BlockReader::next() {
  if (next_footprint_ == footprints_.size()) {
    channel_ += schedule_.lanes();
    if (channel_ >= end_channel_ && !start_piece()) return std::nullopt;
    next_footprint_ = 0;
    next_row_ = 0;
  }
  const Footprint& footprint = footprints_[next_footprint_++];
  const Channels channels = schedule_.input_.block(channel_, schedule_.lanes());
  const Planes& input = schedule_.input_;
  if (!ring_) {
    const BlockView block_view = input.block_view(footprint.image, channel_);
    return Block{footprint.roi, channels, block_view, block_view.data};
  }
  repack_rows(footprint, channels);
  return Block{footprint.roi, channels, ring_->block_view(ring_memory_.data()),
               input.row_in_turn(footprint.image, channels, next_footprint_, next_row_,
                                 ring_->columns.begin)};
}

}  // namespace foveal::roi
