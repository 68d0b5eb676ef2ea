#include "core/host_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <new>

#include "core/fail.h"
#include "foveal/context.h"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(address, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(address, bytes) static_cast<void>(bytes)
#endif

namespace foveal {
namespace {

constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;
// The most memory that the process keeps between calls.
constexpr std::size_t kMaxRetainedBytes = std::size_t{128} << 20;
// malloc reuses smaller blocks well enough by itself.
constexpr std::size_t kMinRetainedScratchBytes = std::size_t{64} << 10;
constexpr std::size_t kMinRetainedResultBytes = std::size_t{1} << 20;

// Stands at the start of each allocation. Aligning by hand keeps to plain malloc, whose free lists
// reuse a block for the next request of its size; posix_memalign's often do not.
struct Block {
  std::size_t capacity;

  void* data() {
    auto* after = reinterpret_cast<std::byte*>(this + 1);
    return after + (-reinterpret_cast<std::uintptr_t>(after) % kCacheLineBytes);
  }

  static Block* allocate(std::size_t bytes) {
    constexpr std::size_t kOverhead = sizeof(Block) + kCacheLineBytes;
    constexpr std::size_t kLimit = std::numeric_limits<std::ptrdiff_t>::max() - kOverhead;
    void* memory = bytes < kLimit ? std::malloc(bytes + kOverhead) : nullptr;
    if (memory == nullptr)
      fail(ErrorCode::kOutOfMemory, "allocate", "no room for ", bytes, " bytes");
    advise_huge_pages(memory, bytes + kOverhead);
    return new (memory) Block{bytes};
  }

  // Lets AddressSanitizer see an access past the bytes that were asked for.
  void* lend(std::size_t bytes) {
    ASAN_POISON_MEMORY_REGION(data(), capacity + 8);
    ASAN_UNPOISON_MEMORY_REGION(data(), bytes);
    return data();
  }
};

// Takes no lock, so a fork at any moment leaves it usable.
class BlockCache {
 public:
  // A block of `bytes` and at most `slack` more, or null.
  Block* take(std::size_t bytes, std::size_t slack) {
    const auto fits = [=](std::size_t capacity) {
      return bytes <= capacity && capacity - bytes <= slack;
    };
    for (Slot& slot : slots_) {
      if (!fits(slot.capacity_hint)) continue;
      Block* block = exchange(slot, nullptr);
      if (block == nullptr) continue;
      if (fits(block->capacity)) return block;
      std::free(block);
    }
    return nullptr;
  }

  // Evicts in turn until the block has a slot and the total is within its bound.
  void keep(Block* block) {
    if (block->capacity > kMaxRetainedBytes) return std::free(block);
    for (std::size_t i = 0; i < slots_.size(); ++i) {
      if (retained_bytes_ + block->capacity <= kMaxRetainedBytes) break;
      std::free(exchange(next_victim(), nullptr));
    }
    for (Slot& slot : slots_) {
      if (slot.block == nullptr) return std::free(exchange(slot, block));
    }
    std::free(exchange(next_victim(), block));
  }

 private:
  struct Slot {
    std::atomic<Block*> block = nullptr;
    // Another thread may free a block that is still in its slot, so its header cannot be read.
    std::atomic<std::size_t> capacity_hint = 0;
  };

  Slot& next_victim() { return slots_[victim_++ % slots_.size()]; }

  Block* exchange(Slot& slot, Block* block) {
    const std::size_t capacity = block != nullptr ? block->capacity : 0;
    retained_bytes_ += capacity;
    slot.capacity_hint = capacity;
    Block* previous = slot.block.exchange(block);
    if (previous != nullptr) retained_bytes_ -= previous->capacity;
    return previous;
  }

  std::array<Slot, 64> slots_;
  std::atomic<std::size_t> retained_bytes_ = 0;
  std::atomic<std::size_t> victim_ = 0;
};

constinit BlockCache retained_blocks;

std::shared_ptr<void> allocate_fresh(std::size_t bytes) {
  Block* block = Block::allocate(bytes);
  return {block->lend(bytes), [block](void* /*data*/) { std::free(block); }};
}

std::shared_ptr<void> allocate_retained(std::size_t bytes, std::size_t slack) {
  Block* block = retained_blocks.take(bytes, slack);
  if (block == nullptr) block = Block::allocate(bytes);
  return {block->lend(bytes), [block](void* /*data*/) {
            block->lend(0);
            retained_blocks.keep(block);
          }};
}

}  // namespace

void advise_huge_pages([[maybe_unused]] void* data, std::size_t bytes) {
  if (bytes < 2 * kHugePageBytes) return;
#ifdef MADV_HUGEPAGE
  const auto page = static_cast<std::size_t>(getpagesize());
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(data) % page;
  madvise(static_cast<std::byte*>(data) - lead, bytes + lead, MADV_HUGEPAGE);
#endif
}

// A result may live long, so it wastes little.
std::shared_ptr<void> allocate_host(std::size_t bytes) {
  return bytes < kMinRetainedResultBytes ? allocate_fresh(bytes)
                                         : allocate_retained(bytes, bytes / 8);
}

std::shared_ptr<void> allocate_host_scratch(std::size_t bytes) {
  return bytes < kMinRetainedScratchBytes ? allocate_fresh(bytes) : allocate_retained(bytes, bytes);
}

}  // namespace foveal
