#pragma once

#include <memory>
#include <vector>

#include "foveal/context.h"

// For a binding whose arrays come from libraries with streams and memory pools of their own.
// Without the CUDA back end nothing is ever queued, and all of this does nothing.
namespace foveal::runtime {

// Around one call's work on a stream: it is told of the arrays before, and destroyed after.
class StreamOrder {
 public:
  explicit StreamOrder(Placement where) : where_(where) {}
  StreamOrder(const StreamOrder&) = delete;
  StreamOrder& operator=(const StreamOrder&) = delete;
  ~StreamOrder();

  // For an array that is used and freed in the order of `stream`. The call's work follows what that
  // stream holds now, and what it is given later follows the call's.
  void join(void* stream);
  // For an array whose library's stream is unknown. Its `owner` outlives the work: it is released
  // at the end of the first call after that. If the array is written, the call waits instead.
  void keep(std::shared_ptr<void> owner, bool is_written);

 private:
  void finish();

  Placement where_;
  std::vector<void*> streams_;
  std::vector<std::shared_ptr<void>> owners_;
  bool waits_ = false;
};

// Releases the kept owners whose work is done.
void release_finished_arrays();

// What `later` is given from now on follows what `earlier` holds now. The host does not wait.
void order_streams(Placement earlier, void* later);

// Waits for every stream. It never throws, being what a destructor does before it frees memory.
void wait_for_device(Device device) noexcept;

// DLPack gives 0 as the device of all managed memory.
Device device_of_managed_memory(const void* memory);

}  // namespace foveal::runtime
