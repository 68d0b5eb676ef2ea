#include "foveal/context.h"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <latch>
#include <sstream>
#include <thread>

#include "core/cpu_count.h"
#include "core/fail.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "support/helpers.h"

namespace foveal {
namespace {

constexpr double kLongTask = 1e6;

class Threads : public ::testing::Test {
  void SetUp() override { set_num_threads(4); }
  void TearDown() override { set_num_threads(before_); }

  int before_ = get_num_threads();
};

bool covers_each_item_once(std::int64_t count) {
  std::vector<int> visits(count);
  parallel_for({}, count, kLongTask, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) ++visits[i];
  });
  return visits == std::vector<int>(count, 1);
}

// It returns only if four threads are inside at once.
void meet_on_four_threads() {
  std::latch all_here(4);
  parallel_tasks({}, 4, kLongTask, [&](TaskQueue& /*queue*/) { all_here.arrive_and_wait(); });
}

TEST_F(Threads, CoverEachItemOnce) {
  for (const int count : {0, 1, 2, 31, 32, 33, 1000}) EXPECT_TRUE(covers_each_item_once(count));
}

TEST_F(Threads, LeaveSmallWorkToTheCaller) {
  std::vector<std::thread::id> workers;
  parallel_tasks({}, 100, 1.0, [&](TaskQueue&) { workers.push_back(std::this_thread::get_id()); });
  EXPECT_EQ(workers, std::vector{std::this_thread::get_id()});
}

TEST_F(Threads, PassAnExceptionToTheCaller) {
  const auto message = test::error_from(ErrorCode::kInvalidArgument, [] {
    parallel_tasks({}, 100, kLongTask, [](TaskQueue& queue) {
      while (const auto task = queue.next()) {
        if (*task == 50) fail_argument("op", "task 50");
      }
    });
  });
  EXPECT_EQ(message, "op: task 50");
  meet_on_four_threads();
}

TEST_F(Threads, ServeNestedAndConcurrentCallers) {
  std::atomic<int> faults = 0;
  const auto caller = [&] {
    for (int round = 0; round < 100; ++round) {
      parallel_for({}, 4, kLongTask, [&](std::int64_t, std::int64_t) {
        if (!covers_each_item_once(50)) ++faults;
      });
    }
  };
  std::thread first(caller);
  std::thread second(caller);
  first.join();
  second.join();
  EXPECT_EQ(faults, 0);
}

TEST_F(Threads, StartAnewInAChildForkedWhileBusy) {
#ifdef FOVEAL_SUPERVISED
  GTEST_SKIP() << "neither the sanitizers nor qemu-user survive a fork among threads";
#endif
  std::atomic<bool> stop = false;
  std::thread busy([&] {
    while (!stop) covers_each_item_once(64);
  });
  for (int round = 0; round < 10; ++round) {
    const pid_t child = fork();
    if (child == 0) {
      meet_on_four_threads();
      _exit(covers_each_item_once(100) ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  stop = true;
  busy.join();
}

TEST(Context, UsesTheCallersExecutor) {
  struct Serial final : Executor {
    int concurrency() const override { return 3; }
    void run(int workers, FunctionRef<void()> work) override {
      asked_for = workers;
      work();
    }
    int asked_for = 0;
  } serial;
  std::int64_t covered = 0;
  parallel_for({.executor = &serial}, 100, kLongTask,
               [&](std::int64_t begin, std::int64_t end) { covered += end - begin; });
  EXPECT_EQ(serial.asked_for, 3);
  EXPECT_EQ(covered, 100);
}

TEST(Context, NeverEntersAnExecutorFromItsOwnWork) {
  struct Counting final : Executor {
    int concurrency() const override { return 3; }
    void run(int /*workers*/, FunctionRef<void()> work) override {
      ++runs;
      work();
    }
    int runs = 0;
  };
  Counting own;
  Counting other;
  std::int64_t covered = 0;
  const auto cover = [&](std::int64_t begin, std::int64_t end) { covered += end - begin; };
  parallel_tasks({.executor = &own}, 3, kLongTask, [&](TaskQueue& /*queue*/) {
    parallel_for({.executor = &other}, 100, kLongTask, cover);
    parallel_for({.executor = &own}, 100, kLongTask, cover);
  });
  EXPECT_EQ(covered, 200);
  EXPECT_EQ(own.runs, 1);
  EXPECT_EQ(other.runs, 1);
  parallel_for({.executor = &own}, 100, kLongTask, cover);
  EXPECT_EQ(own.runs, 2);
}

TEST(CpuQuota, IsTheTightestOnThePath) {
  const auto root = std::filesystem::path(::testing::TempDir()) / concat("foveal-quota-", getpid());
  std::filesystem::create_directories(root / "a/b");
  EXPECT_EQ(cpu_quota(root, "/a/b"), std::nullopt);
  std::ofstream(root / "a/b/cpu.max") << "max 100000\n";
  std::ofstream(root / "a/cpu.max") << "250000 100000\n";
  EXPECT_EQ(cpu_quota(root, "/a/b"), 3);
  std::ofstream(root / "cpu.cfs_quota_us") << "50000\n";
  std::ofstream(root / "cpu.cfs_period_us") << "100000\n";
  EXPECT_EQ(cpu_quota(root, "/a/b"), 1);
  std::filesystem::remove_all(root);
}

TEST(CpuQuota, IsFoundWhateverTheOrderOfTheControllers) {
  const auto root =
      std::filesystem::path(::testing::TempDir()) / concat("foveal-mounts-", getpid());
  for (const char* mount : {"cpu,cpuacct", "cpuacct,cpu", "cpu"}) {
    std::filesystem::create_directories(root / mount / "job");
    std::ofstream(root / mount / "job/cpu.cfs_quota_us") << "200000\n";
    std::ofstream(root / mount / "job/cpu.cfs_period_us") << "100000\n";
    for (const char* listed : {"cpu,cpuacct", "cpuacct,cpu"}) {
      std::istringstream membership(concat("5:cpuset:/other\n4:", listed, ":/job\n0::/\n"));
      EXPECT_EQ(cpu_quota(membership, root), 2) << listed << " mounted as " << mount;
    }
    std::istringstream without_cpu("5:cpuset:/job\n3:cpuacct:/job\n");
    EXPECT_EQ(cpu_quota(without_cpu, root), std::nullopt);
    std::filesystem::remove_all(root);
  }
}

TEST(ParallelFor, LongWorkCanBeInterruptedOnOneThread) {
  std::int64_t done = 0;
  const Context context = serial({.interrupted = [&] { return done > 0; }});
  const auto body = [&](std::int64_t begin, std::int64_t end) { done += end - begin; };
  EXPECT_THROW(parallel_for(context, 1000, 1e6, body), Error);
  EXPECT_LE(done, 10);
}

TEST(Scratch, IsAlignedAndReused) {
  const Context context;
  const void* first = Scratch<float>(context, 25'000'001).data();
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(first) % 64, 0U);
  const Tensor much_smaller = Tensor::uninitialized({20'000'000}, DType::kFloat32);
  EXPECT_NE(much_smaller.data(), first);
  EXPECT_EQ(Scratch<float>(context, 20'000'000).data(), first);
}

TEST(Results, ReuseAFreedBlockOfTheirSize) {
  const auto make = [] { return Tensor::uninitialized({3'000'000}, DType::kUInt8); };
  make().data<std::uint8_t>()[2'000'000] = 77;
  const Tensor again = make();
  EXPECT_EQ(again.data<std::uint8_t>()[2'000'000], 77);
  EXPECT_NE(make().data(), again.data());
}

TEST(Scratch, ReportsAFailedAllocation) {
  EXPECT_THAT(test::error_from(ErrorCode::kOutOfMemory,
                               [] { return Scratch<double>({}, std::int64_t{1} << 62); }),
              ::testing::StartsWith("allocate: no room for"));
}

}  // namespace
}  // namespace foveal
