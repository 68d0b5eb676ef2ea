// What must hold for every operator, whatever it computes.

#include <atomic>
#include <cstring>
#include <latch>
#include <set>
#include <thread>

#include "foveal/registry.h"
#include "operators/counted_heap.h"
#include "operators/sample_calls.h"
#include "support/helpers.h"

namespace foveal::test {
namespace {

constexpr int kThreads = 3;

// Hands out memory that is full of one byte, and takes part in an AllocationFailure.
class TestAllocator final : public Allocator {
 public:
  explicit TestAllocator(int filling) : filling_(filling) {}

  std::shared_ptr<void> allocate_scratch(std::size_t bytes, Placement where) override {
    fail_if_due();
    std::shared_ptr<void> memory = default_allocator().allocate_scratch(bytes, where);
    std::memset(memory.get(), filling_, bytes);
    return memory;
  }
  Tensor allocate_result(const Shape& shape, DType dtype, Placement where) override {
    fail_if_due();
    Tensor result = default_allocator().allocate_result(shape, dtype, where);
    std::memset(result.data(), filling_, static_cast<std::size_t>(result.byte_count()));
    return result;
  }

 private:
  static void fail_if_due() {
    if (AllocationFailure::is_due()) throw Error(ErrorCode::kOutOfMemory, "allocate: no room");
  }

  int filling_;
};

// Leaves all the work to the pool's helpers, which otherwise seldom wake in time for a small call.
class HelpersOnly final : public Executor {
 public:
  int concurrency() const override { return kThreads; }
  void run(int workers, FunctionRef<void()> work) override {
    if (is_running_.exchange(true)) {
      ADD_FAILURE() << "the executor was entered from its own work";
      return work();
    }
    std::latch all_here(workers);
    const std::thread::id caller = std::this_thread::get_id();
    default_executor().run(workers, [&] {
      all_here.arrive_and_wait();
      if (workers == 1 || std::this_thread::get_id() != caller) work();
    });
    is_running_ = false;
  }

 private:
  std::atomic<bool> is_running_ = false;
};

class EveryOperator : public ::testing::Test {
 protected:
  void TearDown() override { set_num_threads(threads_before_); }

  HelpersOnly helpers_;

 private:
  int threads_before_ = get_num_threads();
};

TEST_F(EveryOperator, HasASampleCall) {
  std::set<std::string> sampled;
  for (const SampleCall& call : sample_calls()) sampled.emplace(call.name, 0, call.name.find(' '));
  std::set<std::string> registered;
  for (const Operator* op : operators()) registered.emplace(op->name);
  EXPECT_EQ(sampled, registered);
}

TEST_F(EveryOperator, DependsNeitherOnThreadsNorOnWhatFreshMemoryHolds) {
  set_num_threads(1);
  TestAllocator zeros(0);
  TestAllocator nans(0xFF);
  on_each_simd_target([&] {
    for (const SampleCall& call : sample_calls()) {
      EXPECT_TRUE(identical(call.run({.allocator = &zeros}), call.run({&helpers_, &nans})))
          << call.name;
    }
  });
}

TEST_F(EveryOperator, ServesConcurrentCallers) {
  set_num_threads(kThreads);
  for (const SampleCall& call : sample_calls()) {
    const Results expected = call.run({});
    const auto check = [&] { EXPECT_TRUE(identical(call.run({}), expected)) << call.name; };
    std::thread other(check);
    check();
    other.join();
  }
}

// The result, or nothing if the call reported that it ran out of memory.
std::optional<Results> unless_out_of_memory(const SampleCall& call, const Context& context) {
  try {
    return call.run(context);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kOutOfMemory) throw;
    return std::nullopt;
  } catch (const std::bad_alloc&) {
    return std::nullopt;
  }
}

TEST_F(EveryOperator, ReportsEachFailedAllocationAndLeaksNothing) {
  TestAllocator allocator(0);
  const Context context{&helpers_, &allocator};
  helpers_.run(kThreads, [] {});  // The pool's own memory stays.
  for (const SampleCall& call : sample_calls()) {
    SCOPED_TRACE(call.name);
    const Results expected = call.run(context);
    const std::int64_t blocks_before = live_blocks();
    std::int64_t refusals = 0;
    bool has_failed = true;
    for (std::int64_t number = 0; has_failed; ++number) {
      bool is_right = false;
      {
        const AllocationFailure failure(number);
        const std::optional<Results> results = unless_out_of_memory(call, context);
        has_failed = AllocationFailure::has_happened();
        is_right = results ? identical(*results, expected) : has_failed;
        refusals += results ? 0 : 1;
      }
      ASSERT_EQ(live_blocks(), blocks_before) << "allocation " << number;
      ASSERT_TRUE(is_right) << "allocation " << number;
    }
    EXPECT_GT(refusals, 0);
  }
}

TEST_F(EveryOperator, StopsCleanlyOrFinishesWhenInterrupted) {
  helpers_.run(kThreads, [] {});
  const Context context{.executor = &helpers_, .interrupted = [] { return true; }};
  for (const SampleCall& call : sample_calls()) {
    const Results expected = call.run({&helpers_});
    const std::int64_t blocks_before = live_blocks();
    try {
      EXPECT_TRUE(identical(call.run(context), expected)) << call.name;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::kInterrupted) << error.what();
    }
    EXPECT_EQ(live_blocks(), blocks_before) << call.name;
  }
}

}  // namespace
}  // namespace foveal::test
