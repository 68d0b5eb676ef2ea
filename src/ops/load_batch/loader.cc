#include "ops/load_batch/loader.h"

#include <algorithm>
#include <limits>
#include <mutex>

#include "core/parallel.h"
#include "ops/load_batch/files.h"
#include "ops/load_batch/geometry.h"
#include "ops/load_batch/slot.h"

namespace foveal::ops {
namespace {

class Loader {
 public:
  Loader(std::span<const BatchSource> sources, const LoadBatchOptions& options,
         const BatchTarget& target, Batch& batch, const Context& context)
      : sources_(sources), options_(options), target_(target), batch_(batch), context_(context) {}

  std::vector<Frame> run() {
    std::vector<Frame> frames;
    std::vector<std::int64_t> files;
    for (std::int64_t index = 0; index < std::ssize(sources_); ++index) {
      if (const auto* pixels = std::get_if<TensorView>(&sources_.data()[index])) {
        frames.push_back(plan_frame(*pixels, index));
      } else {
        files.push_back(index);
      }
    }
    throw_first_error();
    load_files(files);
    throw_first_error();
    return frames;
  }

 private:
  Frame plan_frame(const TensorView& pixels, std::int64_t index) {
    const std::string argument = source_argument(index);
    const codec::SourceName name{kLoadBatchName, argument, {}};
    Frame frame{.pixels = checked_frame(pixels, options_.color, name), .slot = index};
    frame.failed = !attempt(index, [&] {
      check_channels(frame.pixels.size(2), options_.color, target_, name);
      frame.geometry = plan_geometry(options_, index, pixels.size(0), pixels.size(1), name);
      return frame.geometry;
    });
    return frame;
  }

  void load_files(std::span<const std::int64_t> files) {
    constexpr double kNanosecondsPerFile = 100'000;
    parallel_tasks(context_, std::ssize(files), kNanosecondsPerFile, [&](TaskQueue& queue) {
      while (const auto task = queue.next()) {
        check_interrupted(kLoadBatchName, context_);
        const std::int64_t index = files.data()[*task];
        if (attempt(index, [&] { return load_one_file(index); })) continue;
        clear_slot(target_, index);
        // The files before it have all started, so the first error is the same on any threads.
        if (options_.on_error == OnError::kThrow) queue.cancel();
      }
    });
  }

  ImageGeometry load_one_file(std::int64_t index) {
    const auto& source = std::get<ImageSource>(sources_.data()[index]);
    LoadedFile file = load_file(source, index, options_, target_, context_);
    const std::lock_guard lock(mutex_);
    if (file.flaws.truncated) batch_.truncated.emplace(index, std::move(*file.flaws.truncated));
    if (file.flaws.suspect) batch_.suspect.emplace(index, std::move(*file.flaws.suspect));
    return file.geometry;
  }

  // Records the transform of the geometry that `step` returns, or the error that it throws.
  bool attempt(std::int64_t index, FunctionRef<ImageGeometry()> step) {
    double* const transform = batch_.transforms.data<double>() + 6 * index;
    try {
      std::ranges::copy(source_transform(step(), options_.width), transform);
      return true;
    } catch (const Error& error) {
      if (!is_fault_of_source(error)) throw;
      std::fill_n(transform, 6, std::numeric_limits<double>::quiet_NaN());
      const std::lock_guard lock(mutex_);
      batch_.errors.emplace(index, error);
      return false;
    }
  }

  void throw_first_error() const {
    if (options_.on_error == OnError::kThrow && !batch_.errors.empty()) {
      throw Error(batch_.errors.begin()->second);
    }
  }

  std::span<const BatchSource> sources_;
  const LoadBatchOptions& options_;
  const BatchTarget& target_;
  Batch& batch_;
  const Context& context_;
  std::mutex mutex_;
};

}  // namespace

std::vector<Frame> load_files_and_plan_frames(std::span<const BatchSource> sources,
                                              const LoadBatchOptions& options,
                                              const BatchTarget& target, Batch& batch,
                                              const Context& context) {
  return Loader(sources, options, target, batch, context).run();
}

}  // namespace foveal::ops
