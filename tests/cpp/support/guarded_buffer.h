#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <new>
#include <span>

namespace foveal::test {

enum class GuardSide { kStart, kEnd };

// Zeroed elements that touch an inaccessible page, so that an access past them ends the process.
template <class T>
class GuardedBuffer {
 public:
  explicit GuardedBuffer(std::size_t count, GuardSide side = GuardSide::kEnd) {
    const auto page = static_cast<std::size_t>(getpagesize());
    const std::size_t usable = (count * sizeof(T) + page - 1) / page * page;
    mapped_bytes_ = usable + 2 * page;
    mapping_ = mmap(nullptr, mapped_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping_ == MAP_FAILED) throw std::bad_alloc();
    std::byte* start = static_cast<std::byte*>(mapping_) + page;
    mprotect(start, usable, PROT_READ | PROT_WRITE);
    if (side == GuardSide::kEnd) start += usable - count * sizeof(T);
    elements_ = {reinterpret_cast<T*>(start), count};
  }
  GuardedBuffer(const GuardedBuffer&) = delete;
  GuardedBuffer& operator=(const GuardedBuffer&) = delete;
  ~GuardedBuffer() { munmap(mapping_, mapped_bytes_); }

  T* data() const { return elements_.data(); }
  std::span<T> span() const { return elements_; }

 private:
  void* mapping_;
  std::size_t mapped_bytes_;
  std::span<T> elements_;
};

}  // namespace foveal::test
