#include <pthread.h>

#include <atomic>
#include <charconv>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <string_view>
#include <system_error>
#include <thread>

#include "core/cpu_count.h"
#include "core/fail.h"
#include "foveal/context.h"
#include "foveal/runtime.h"

namespace foveal {
namespace {

// About twice what it takes to wake a thread on an idle core. That bridges the serial steps between
// the parallel ones of a call, and is too short to take a core from anybody else.
constexpr std::chrono::microseconds kSpinTime{200};

template <class Condition>
void spin_until(const Condition& condition) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (!condition() && std::chrono::steady_clock::now() < deadline) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
}

// Helper threads that join the caller for one job at a time. A second caller, or a nested one, does
// its work alone rather than wait. A pool is never destroyed, so exit never waits for a thread.
class Pool {
 public:
  void run(int helpers, FunctionRef<void()> work) {
    if (in_use_.exchange(true, std::memory_order_acquire)) return work();
    open(helpers, &work);
    work();
    close();
    in_use_.store(false, std::memory_order_release);
  }

 private:
  void open(int helpers, const FunctionRef<void()>* work) {
    while (started_ < helpers && start_helper()) ++started_;
    {
      const std::lock_guard lock(mutex_);
      work_ = work;
      vacancies_ = helpers;
    }
    for (int i = 0; i < helpers; ++i) job_opened_.notify_one();
  }

  // The queue is empty once the caller is done, so helpers that have not woken yet are not needed.
  void close() {
    std::unique_lock lock(mutex_);
    vacancies_ = 0;
    lock.unlock();
    const auto all_left = [this] { return working_ == 0; };
    spin_until(all_left);
    lock.lock();
    helper_left_.wait(lock, all_left);
  }

  // Helpers block asynchronous signals, so that those reach the program's own threads.
  bool start_helper() {
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    bool started = true;
    try {
      std::thread([this] { help(); }).detach();
    } catch (const std::exception&) {
      started = false;  // At the thread limit: the job runs on the threads that there are.
    }
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    return started;
  }

  [[noreturn]] void help() {
    const auto is_needed = [this] { return vacancies_ > 0; };
    for (;;) {
      spin_until(is_needed);
      std::unique_lock lock(mutex_);
      job_opened_.wait(lock, is_needed);
      --vacancies_;
      ++working_;
      const FunctionRef<void()> work = *work_;
      lock.unlock();
      work();
      lock.lock();
      if (--working_ == 0) helper_left_.notify_one();
    }
  }

  std::atomic<bool> in_use_ = false;
  int started_ = 0;  // Guarded by in_use_.

  std::mutex mutex_;
  std::condition_variable job_opened_;
  std::condition_variable helper_left_;
  const FunctionRef<void()>* work_ = nullptr;
  // Changed under the mutex; atomic so that spinning needs no lock.
  std::atomic<int> vacancies_ = 0;
  std::atomic<int> working_ = 0;
};

std::atomic<Pool*> current_pool = nullptr;
std::atomic<int> thread_count = 0;  // 0 until it is first needed.

// A forked child has none of the helpers and perhaps a locked mutex, so it abandons the pool. This
// runs at load time because a fork in the middle of a lazy registration would hang the child.
[[gnu::constructor]] void reset_pool_after_fork() {
  pthread_atfork(nullptr, nullptr, [] { current_pool = nullptr; });
}

Pool& pool() {
  Pool* existing = current_pool;
  if (existing != nullptr) return *existing;
  auto fresh = std::make_unique<Pool>();
  if (!current_pool.compare_exchange_strong(existing, fresh.get())) return *existing;
  return *fresh.release();
}

int initial_thread_count() {
  const char* text = std::getenv("FOVEAL_NUM_THREADS");
  if (text == nullptr || *text == '\0') return available_cpu_count();
  int count = 0;
  const char* end = text + std::strlen(text);
  if (std::from_chars(text, end, count).ptr != end || count < 1 || count > kMaxThreads) {
    fail_argument("FOVEAL_NUM_THREADS", "must be a number from 1 to ", kMaxThreads, ", got '", text,
                  "'");
  }
  return count;
}

class DefaultExecutor final : public Executor {
 public:
  int concurrency() const override { return get_num_threads(); }
  void run(int workers, FunctionRef<void()> work) override { pool().run(workers - 1, work); }
};

constinit DefaultExecutor executor;

}  // namespace

Executor& default_executor() { return executor; }

int get_num_threads() {
  int unset = 0;
  if (thread_count == 0) thread_count.compare_exchange_strong(unset, initial_thread_count());
  return thread_count;
}

void set_num_threads(int count) {
  if (count < 1 || count > kMaxThreads) {
    fail_argument("set_num_threads", "n must be from 1 to ", kMaxThreads, ", got ", count);
  }
  thread_count = count;
}

}  // namespace foveal
