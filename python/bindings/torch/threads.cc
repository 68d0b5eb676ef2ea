#include "torch/threads.h"

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>

namespace foveal::python {
namespace {

// From torch's stable C interface. Both return 0 on success.
using ParallelFor = std::int32_t (*)(std::int64_t begin, std::int64_t end, std::int64_t grain_size,
                                     void (*body)(std::int64_t, std::int64_t, void*), void* state);
using GetNumThreads = std::int32_t (*)(std::uint32_t* count);

// GNU OpenMP keeps a team of threads for each thread that has used it. A forked child inherits the
// record of that team without the threads, and waits for them for ever.
std::atomic<bool> is_openmp_safe = false;
int (*omp_pause_resource_all)(int kind) = nullptr;

// Whether this process was forked and has not called exec since. That may be before we were loaded.
bool is_forked_child() {
  constexpr unsigned kForkedWithoutExec = 0x40;  // Linux's PF_FORKNOEXEC.
  std::string stat;
  std::getline(std::ifstream("/proc/self/stat"), stat, '\0');
  std::istringstream after_name(stat.substr(stat.rfind(')') + 1));
  std::string skipped;
  for (int field = 0; field < 6; ++field) after_name >> skipped;
  unsigned flags = 0;
  after_name >> flags;
  return (flags & kForkedWithoutExec) != 0;
}

// A program whose own calls were all serial may fork, and must still be able to after ours were
// not. So the forking thread's team is ended first; its next parallel operator starts another.
void end_team_before_fork() {
  constexpr int kSoftPause = 1;  // omp_pause_soft, which keeps the settings.
  if (is_openmp_safe && omp_pause_resource_all != nullptr) omp_pause_resource_all(kSoftPause);
}

void guard_forks(void* torch) {
  // LLVM's and Intel's OpenMP start afresh in a child by themselves.
  const bool is_gnu = dlsym(torch, "GOMP_parallel") && !dlsym(torch, "__kmpc_fork_call");
  if (is_gnu) {
    omp_pause_resource_all = reinterpret_cast<int (*)(int)>(dlsym(torch, "omp_pause_resource_all"));
  }
  is_openmp_safe = !is_forked_child() && (!is_gnu || omp_pause_resource_all != nullptr);
  pthread_atfork(end_team_before_fork, nullptr, [] { is_openmp_safe = false; });
}

class TorchThreads final : public Executor {
 public:
  TorchThreads(ParallelFor parallel_for, GetNumThreads get_num_threads)
      : parallel_for_(parallel_for), get_num_threads_(get_num_threads) {}

  int concurrency() const override {
    std::uint32_t count = 1;
    return get_num_threads_(&count) == 0 ? static_cast<int>(count) : 1;
  }

  void run(int workers, FunctionRef<void()> work) override {
    if (!is_openmp_safe) {
      Executor& pool = default_executor();
      return pool.run(std::min(workers, pool.concurrency()), work);
    }
    const auto body = [](std::int64_t /*begin*/, std::int64_t /*end*/, void* state) {
      (*static_cast<FunctionRef<void()>*>(state))();
    };
    if (parallel_for_(0, workers, 1, body, &work) != 0) work();
  }

 private:
  ParallelFor parallel_for_;
  GetNumThreads get_num_threads_;
};

}  // namespace

bool may_start_torch_threads() { return is_openmp_safe; }

Executor* find_torch_threads() {
  // torch loads its library privately, so RTLD_DEFAULT does not see these symbols.
  for (const char* name : {"libtorch_cpu.so", "libtorch_cpu.dylib"}) {
    void* const library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    const auto parallel_for = reinterpret_cast<ParallelFor>(dlsym(library, "torch_parallel_for"));
    const auto count = reinterpret_cast<GetNumThreads>(dlsym(library, "torch_get_num_threads"));
    if (parallel_for == nullptr || count == nullptr) continue;
    static auto* const threads = [&] {
      guard_forks(library);
      return new TorchThreads(parallel_for, count);
    }();
    return threads;
  }
  return nullptr;
}

}  // namespace foveal::python
