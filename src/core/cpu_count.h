#pragma once

#include <filesystem>
#include <iosfwd>
#include <optional>

namespace foveal {

// The tightest CPU quota, rounded up, of the control group `group` and its ancestors under the
// mount point `root`. It reads both versions of the interface.
std::optional<int> cpu_quota(const std::filesystem::path& root, const std::filesystem::path& group);

// The same for the groups that `membership` lists, in the form of /proc/self/cgroup, with their
// controllers mounted under `mounts`.
std::optional<int> cpu_quota(std::istream& membership, const std::filesystem::path& mounts);

// The processors that this process's affinity and quota allow, at least 1.
int available_cpu_count();

}  // namespace foveal
