#include "core/cpu_count.h"

#include <algorithm>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "core/arithmetic.h"
#include "foveal/runtime.h"

#ifdef __linux__
#include <sched.h>
#endif

namespace foveal {
namespace {

std::optional<int> quota_in(const std::filesystem::path& folder) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  // Version 2 writes "max" for no limit, which fails to parse; version 1 writes -1.
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<std::int64_t>(divide_up(quota, period), kMaxThreads));
}

int affinity_count() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

}  // namespace

std::optional<int> cpu_quota(const std::filesystem::path& root,
                             const std::filesystem::path& group) {
  std::filesystem::path folder = root;
  std::optional<int> tightest = quota_in(folder);
  for (const auto& name : group.relative_path()) {
    folder /= name;
    const auto quota = quota_in(folder);
    if (quota && (!tightest || *quota < *tightest)) tightest = quota;
  }
  return tightest;
}

std::optional<int> cpu_quota(std::istream& membership, const std::filesystem::path& mounts) {
  std::optional<int> tightest;
  // Lines read "0::/path" in version 2 and "4:cpu,cpuacct:/path" in version 1.
  for (std::string id, controllers, group; std::getline(membership, id, ':') &&
                                           std::getline(membership, controllers, ':') &&
                                           std::getline(membership, group);) {
    std::vector<std::string> names = {controllers};
    if (!controllers.empty()) {
      if (("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
      // A mount need not name its controllers in the kernel's order.
      names.insert(names.end(), {"cpu", "cpu,cpuacct", "cpuacct,cpu"});
    }
    for (const std::string& mount : names) {
      const auto quota = cpu_quota(mounts / mount, group);
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
    }
  }
  return tightest;
}

int available_cpu_count() {
  std::ifstream membership("/proc/self/cgroup");
  const int quota = cpu_quota(membership, "/sys/fs/cgroup").value_or(kMaxThreads);
  return std::clamp(affinity_count(), 1, quota);
}

}  // namespace foveal
