#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

// CUDA's runtime and driver over host memory, with contexts as CUDA 12 documents them: one is made
// by cudaSetDevice, or by the first call that needs it. Copies happen at once, and are not logged.
namespace foveal::test {

struct Recording {
  std::set<int> contexts;    // The cards that have one.
  int current_context = -1;  // The thread's, by its card.
  int chosen_device = 0;     // What the runtime goes by while the thread has no context.
  bool is_busy = false;      // Whether queued work is still under way.
  std::map<const void*, int> managed_memory;
  // Such as "stream 2 waits for stream 1". A stream's number is its handle.
  std::vector<std::string> log;
  int live_events = 0;
};

inline Recording recording;

}  // namespace foveal::test
