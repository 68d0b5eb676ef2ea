#pragma once

#include <cstdio>
#include <cstdlib>

namespace foveal::test {

// Ends the process, at which libFuzzer saves the input.
inline void require(bool holds, const char* claim) {
  if (holds) return;
  std::fprintf(stderr, "not true: %s\n", claim);
  std::abort();
}

}  // namespace foveal::test
