#include "torch/threads.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

namespace foveal::python {
namespace {

// From torch's stable C interface. Both return 0 on success.
using ParallelFor = std::int32_t (*)(std::int64_t begin, std::int64_t end, std::int64_t grain_size,
                                     void (*body)(std::int64_t, std::int64_t, void*), void* state);
using GetNumThreads = std::int32_t (*)(std::uint32_t* count);

const pid_t kLoadingProcess = getpid();

class TorchThreads final : public Executor {
 public:
  TorchThreads(ParallelFor parallel_for, GetNumThreads get_num_threads)
      : parallel_for_(parallel_for), get_num_threads_(get_num_threads) {}

  int concurrency() const override {
    std::uint32_t count = 1;
    return get_num_threads_(&count) == 0 ? static_cast<int>(count) : 1;
  }

  void run(int workers, FunctionRef<void()> work) override {
    // OpenMP hangs in a forked child once the parent has used it. Our own pool does not.
    if (getpid() != kLoadingProcess) {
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

Executor* find_torch_threads() {
  // torch loads its library privately, so RTLD_DEFAULT does not see these symbols.
  for (const char* name : {"libtorch_cpu.so", "libtorch_cpu.dylib"}) {
    void* const library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    const auto parallel_for = reinterpret_cast<ParallelFor>(dlsym(library, "torch_parallel_for"));
    const auto count = reinterpret_cast<GetNumThreads>(dlsym(library, "torch_get_num_threads"));
    if (parallel_for == nullptr || count == nullptr) continue;
    static auto* const threads = new TorchThreads(parallel_for, count);
    return threads;
  }
  return nullptr;
}

}  // namespace foveal::python
