#include "simd/target.h"

#include <algorithm>
#include <atomic>
#include <cctype>
#include <cstdlib>

#include "core/fail.h"
#include "foveal/runtime.h"

namespace foveal {
namespace {

using simd::Target;

constexpr int kUnchosen = -1;
std::atomic<int> chosen_target = kUnchosen;

std::vector<Target> runnable_targets() {
  std::vector<Target> targets;
#ifdef __x86_64__
  // Highway's AVX2 also uses F16C, which every processor with these has.
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        __builtin_cpu_supports("bmi2");
  // Skylake's AVX-512 lacks the last three, and lowers the clock for the rest of the program.
  const bool has_avx512 =
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
      __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2") &&
      __builtin_cpu_supports("avx512vnni");
  if (has_avx2 && has_avx512) targets.push_back(Target::kAvx512);
  if (has_avx2) targets.push_back(Target::kAvx2);
#endif
#ifndef __AVX2__  // A build for such processors alone has nothing narrower.
  targets.push_back(Target::kBaseline);
#endif
  return targets;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](unsigned char x, unsigned char y) {
    return std::tolower(x) == std::tolower(y);
  });
}

Target find_target(std::string_view asked_by, std::string_view name) {
  if (equal_ignoring_case(name, "baseline")) return runnable_targets().back();
  std::string choices;
  for (const Target target : runnable_targets()) {
    if (equal_ignoring_case(name, simd::name_of(target))) return target;
    choices += concat(simd::name_of(target), ", ");
  }
  fail_argument(asked_by, "the target must be one of ", choices, "baseline on this machine, got '",
                name, "'");
}

Target initial_target() {
  const char* forced = std::getenv("FOVEAL_SIMD");
  if (forced == nullptr || *forced == '\0') return runnable_targets().front();
  return find_target("FOVEAL_SIMD", forced);
}

}  // namespace

Target simd::active_target() {
  int target = chosen_target.load(std::memory_order_relaxed);
  if (target == kUnchosen) chosen_target = target = static_cast<int>(initial_target());
  return static_cast<Target>(target);
}

std::string_view simd::name_of(Target target) {
  if (target == Target::kAvx512) return "AVX512";
  if (target == Target::kAvx2) return "AVX2";
#if defined(__x86_64__)
  return "SSE4";
#elif defined(__aarch64__)
  return "NEON";
#else
  return "EMU128";
#endif
}

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const Target target : runnable_targets()) names.emplace_back(simd::name_of(target));
  return names;
}

void set_simd_target(std::string_view name) {
  chosen_target = static_cast<int>(find_target("set_simd_target", name));
}

}  // namespace foveal
