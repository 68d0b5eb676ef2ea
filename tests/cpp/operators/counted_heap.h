#pragma once

#include <cstdint>

// The test program replaces operator new, to count what is allocated and to make it fail.
namespace foveal::test {

// Blocks from operator new that have not been deleted. Each tensor and scratch buffer has one.
std::int64_t live_blocks();

// While it exists, the allocation with this number fails, on whichever thread asks for it.
class AllocationFailure {
 public:
  explicit AllocationFailure(std::int64_t number);
  AllocationFailure(const AllocationFailure&) = delete;
  AllocationFailure& operator=(const AllocationFailure&) = delete;
  ~AllocationFailure();

  static bool has_happened();
  // Counts one allocation, and tells whether it is the one to fail.
  static bool is_due();
};

}  // namespace foveal::test
