#include "core/parallel.h"

#include <algorithm>
#include <exception>
#include <utility>

#include "core/arithmetic.h"
#include "core/fail.h"

namespace foveal {
namespace {

// A few ranges each, so that a worker that starts late does not hold up the rest.
constexpr std::int64_t kRangesPerWorker = 8;
// Longer work is cut up, so that it can be interrupted.
constexpr double kMaxRangeNanoseconds = 1e7;

// The executor whose work this thread is doing. It is not asked for workers again from in there,
// since a caller's pool may then wait for threads that are all waiting themselves.
thread_local const Executor* running_executor = nullptr;

int worker_count(const Context& context, std::int64_t count, double nanoseconds_each) {
  const auto tasks = static_cast<double>(count);
  const double deserved = std::min(tasks, tasks * nanoseconds_each / kMinNanosecondsPerWorker);
  if (deserved < 2 || context.executor == running_executor) return 1;
  return static_cast<int>(std::min<double>(deserved, context.executor->concurrency()));
}

void run_workers(const Context& context, int workers, TaskQueue& queue,
                 FunctionRef<void(TaskQueue&)> worker) {
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  context.executor->run(workers, [&] {
    const Executor* const outer = std::exchange(running_executor, context.executor);
    try {
      worker(queue);
    } catch (...) {
      queue.cancel();
      if (!failed.exchange(true)) failure = std::current_exception();
    }
    running_executor = outer;
  });
  if (failure) std::rethrow_exception(failure);
}

class SerialExecutor final : public Executor {
 public:
  int concurrency() const override { return 1; }
  void run(int /*workers*/, FunctionRef<void()> work) override { work(); }
};

}  // namespace

void parallel_tasks(const Context& context, std::int64_t count, double nanoseconds_per_task,
                    FunctionRef<void(TaskQueue&)> worker) {
  if (count <= 0) return;
  TaskQueue queue(count);
  const int workers = worker_count(context, count, nanoseconds_per_task);
  if (workers <= 1) return worker(queue);
  run_workers(context, workers, queue, worker);
}

void parallel_for(const Context& context, std::int64_t count, double nanoseconds_per_item,
                  FunctionRef<void(std::int64_t, std::int64_t)> body) {
  if (count <= 0) return;
  const int workers = worker_count(context, count, nanoseconds_per_item);
  const double nanoseconds = static_cast<double>(count) * nanoseconds_per_item;
  const bool is_long = nanoseconds > kMaxRangeNanoseconds;
  if (workers <= 1 && !is_long) return body(0, count);
  const auto short_ranges = static_cast<std::int64_t>(std::min(nanoseconds / kMaxRangeNanoseconds,
                                                               static_cast<double>(count))) +
                            1;
  const std::int64_t length =
      divide_up(count, std::max(short_ranges, workers > 1 ? workers * kRangesPerWorker : 1));
  TaskQueue ranges(divide_up(count, length));
  const auto work = [&](TaskQueue& queue) {
    while (const auto range = queue.next()) {
      if (is_long) check_interrupted("foveal", context);
      body(*range * length, std::min(count, (*range + 1) * length));
    }
  };
  if (workers <= 1) return work(ranges);
  run_workers(context, workers, ranges, work);
}

Context serial(const Context& context) {
  static SerialExecutor executor;
  Context inner = context;
  inner.executor = &executor;
  return inner;
}

void check_interrupted(std::string_view op, const Context& context) {
  if (context.interrupted && context.interrupted())
    fail(ErrorCode::kInterrupted, op, "interrupted");
}

}  // namespace foveal
