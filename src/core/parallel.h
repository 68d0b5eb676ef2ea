#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string_view>

#include "foveal/context.h"
#include "foveal/function_ref.h"

// Results must not depend on the thread count, so a task's work may depend on its index alone.
namespace foveal {

// Roughly what waking a thread costs. A worker with less to do is not started.
inline constexpr std::int64_t kMinNanosecondsPerWorker = 25'000;

// Hands out the task numbers from 0 up, each to one worker.
class TaskQueue {
 public:
  explicit TaskQueue(std::int64_t count) : count_(count) {}

  std::optional<std::int64_t> next() {
    const std::int64_t task = next_.fetch_add(1, std::memory_order_relaxed);
    return task < count_ ? std::optional(task) : std::nullopt;
  }

  void cancel() { next_.store(count_, std::memory_order_relaxed); }

 private:
  std::atomic<std::int64_t> next_ = 0;
  std::int64_t count_;
};

// Runs `worker` on as many threads as the work deserves. It suits tasks that are uneven or need
// scratch memory, which a worker sets up once:
//
//   parallel_tasks(context, tiles, 40'000, [&](TaskQueue& queue) {
//     Scratch<float> taps(context, kTileSize);
//     while (const auto tile = queue.next()) ...
//   });
//
// The first exception cancels the remaining tasks and is thrown again to the caller.
void parallel_tasks(const Context& context, std::int64_t count, double nanoseconds_per_task,
                    FunctionRef<void(TaskQueue&)> worker);

// Covers [0, count) with calls of body(begin, end). Where the ranges split varies with the threads.
void parallel_for(const Context& context, std::int64_t count, double nanoseconds_per_item,
                  FunctionRef<void(std::int64_t, std::int64_t)> body);

// The context for a worker's own copies, which must not start more workers.
Context serial(const Context& context);

// Throws kInterrupted if the caller has asked to stop. Call it between pieces of long work.
void check_interrupted(std::string_view op, const Context& context);

// Asks whether to stop after about a millisecond of work, since asking costs as much as a small
// task.
class Poller {
 public:
  Poller(std::string_view op, const Context& context) : op_(op), context_(context) {}

  void before_work(double nanoseconds) {
    since_poll_ += nanoseconds;
    if (since_poll_ < 1e6) return;
    since_poll_ = 0;
    check_interrupted(op_, context_);
  }

 private:
  std::string_view op_;
  const Context& context_;
  double since_poll_ = 0;
};

}  // namespace foveal
