#include "runtime/stream_order.h"

#include <algorithm>

#ifdef FOVEAL_WITH_CUDA
#include <iterator>
#include <mutex>

#include "cuda/runtime.h"
#include "foveal/error.h"
#endif

namespace foveal::runtime {

void StreamOrder::join(void* stream) {
  if (stream == where_.stream || std::ranges::count(streams_, stream) != 0) return;
  order_streams({where_.device, stream}, where_.stream);
  streams_.push_back(stream);
}

void StreamOrder::keep(std::shared_ptr<void> owner, bool is_written) {
  owners_.push_back(std::move(owner));
  waits_ |= is_written;
}

#ifdef FOVEAL_WITH_CUDA

namespace {

constexpr std::string_view kOp = "ordering streams";

struct InUse {
  cuda::Event done;
  std::vector<std::shared_ptr<void>> owners;
};

std::mutex in_use_mutex;

// Never destroyed: at exit, the owners' libraries may be gone.
std::vector<InUse>& arrays_in_use() {
  static auto* const arrays = new std::vector<InUse>;
  return *arrays;
}

// A destructor has nobody to tell. A fault of the device is sticky, so the next call reports it.
template <class Action>
void ignoring_errors(const Action& action) {
  try {
    action();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace

StreamOrder::~StreamOrder() {
  ignoring_errors([this] { finish(); });
}

void StreamOrder::finish() {
  for (void* const other : streams_) order_streams(where_, other);
  const cuda::Stream stream(kOp, where_);
  // A graph runs later, so whoever captures it keeps its arrays. Nor may events be queried now.
  if (stream.is_capturing()) return;
  if (waits_) {
    stream.synchronize();
  } else if (!owners_.empty()) {
    InUse entry{stream.record(), std::move(owners_)};
    const std::lock_guard lock(in_use_mutex);
    arrays_in_use().push_back(std::move(entry));
  }
  release_finished_arrays();
}

void release_finished_arrays() {
  std::vector<InUse> finished;  // Released outside the lock, since an owner may run any code.
  const std::lock_guard lock(in_use_mutex);
  std::vector<InUse>& in_use = arrays_in_use();
  const auto first = std::partition(in_use.begin(), in_use.end(),
                                    [](const InUse& entry) { return !entry.done.has_happened(); });
  std::move(first, in_use.end(), std::back_inserter(finished));
  in_use.erase(first, in_use.end());
}

void order_streams(Placement earlier, void* later) {
  const cuda::Event event = cuda::Stream(kOp, earlier).record();
  cuda::Stream(kOp, {earlier.device, later}).wait_for(event);
}

void wait_for_device(Device device) noexcept {
  ignoring_errors([&] { cuda::Stream(kOp, {device}).synchronize_device(); });
}

Device device_of_managed_memory(const void* memory) {
  return {DeviceType::kCuda, cuda::device_of(memory)};
}

#else

StreamOrder::~StreamOrder() = default;
void release_finished_arrays() {}
void order_streams(Placement /*earlier*/, void* /*later*/) {}
void wait_for_device(Device /*device*/) noexcept {}
Device device_of_managed_memory(const void* /*memory*/) { return {DeviceType::kCuda, 0}; }

#endif

}  // namespace foveal::runtime
