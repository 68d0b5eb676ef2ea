#include "operators/counted_heap.h"

#include <atomic>
#include <cstdlib>
#include <limits>
#include <new>

namespace foveal::test {
namespace {

constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();
// Any stronger order would hide the library's races from ThreadSanitizer.
constexpr std::memory_order kUnordered = std::memory_order_relaxed;

std::atomic<std::int64_t> live = 0;
std::atomic<std::int64_t> until_failure = kNever;

void* try_allocate(std::size_t bytes) noexcept {
  void* block = AllocationFailure::is_due() ? nullptr : std::malloc(bytes > 0 ? bytes : 1);
  if (block != nullptr) live.fetch_add(1, kUnordered);
  return block;
}

void* allocate(std::size_t bytes) {
  void* block = try_allocate(bytes);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void release(void* block) noexcept {
  if (block != nullptr) live.fetch_sub(1, kUnordered);
  std::free(block);
}

}  // namespace

std::int64_t live_blocks() { return live; }

AllocationFailure::AllocationFailure(std::int64_t number) { until_failure = number; }
AllocationFailure::~AllocationFailure() { until_failure = kNever; }
bool AllocationFailure::has_happened() { return until_failure < 0; }
bool AllocationFailure::is_due() { return until_failure.fetch_sub(1, kUnordered) == 0; }

}  // namespace foveal::test

// Every form, because a sanitizer's would not go through the plain one.
void* operator new(std::size_t bytes) { return foveal::test::allocate(bytes); }
void* operator new[](std::size_t bytes) { return foveal::test::allocate(bytes); }
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
  return foveal::test::try_allocate(bytes);
}
void* operator new[](std::size_t bytes, const std::nothrow_t&) noexcept {
  return foveal::test::try_allocate(bytes);
}
void operator delete(void* block) noexcept { foveal::test::release(block); }
void operator delete[](void* block) noexcept { foveal::test::release(block); }
void operator delete(void* block, std::size_t) noexcept { foveal::test::release(block); }
void operator delete[](void* block, std::size_t) noexcept { foveal::test::release(block); }
