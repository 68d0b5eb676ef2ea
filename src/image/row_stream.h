#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "core/arithmetic.h"
#include "core/scratch.h"
#include "foveal/context.h"
#include "simd/width.h"

namespace foveal::image {

// Rows of `row_length` samples that are made from the top down, on demand, and of which only the
// last few are kept. A resize is a chain of them: a source, and a pass along each axis.
//
// A stream's reader calls either write(), or keep() and then view().
template <class T>
class RowStream {
 public:
  // `batch` is how many rows it prefers to make at a time.
  RowStream(const Context& context, std::int64_t row_length, std::int64_t batch)
      : context_(context), row_length_(row_length), batch_(batch) {}
  RowStream(const RowStream&) = delete;
  RowStream& operator=(const RowStream&) = delete;
  virtual ~RowStream() = default;

  std::int64_t row_length() const { return row_length_; }
  std::int64_t batch() const { return batch_; }

  // Announces that the rows [begin, end) come next.
  void restart(std::int64_t begin, std::int64_t end) {
    made_ = begin;
    end_ = end;
    next_slot_ = 0;
    on_restart(begin, end);
  }

  // Makes the next `count` rows, which start at row `first`, `stride` samples apart.
  virtual void write(std::int64_t first, std::int64_t count, T* rows, std::int64_t stride) = 0;

  // Call it after restart(). No view will start more than `reach` rows before the last one seen.
  // With `padded`, a whole vector may be read from the start of any row.
  void keep(std::int64_t reach, bool padded = false) {
    padded_ = padded;
    // Whole batches, so that none wraps around, unless all the rows fit.
    capacity_ = std::min(round_up(reach + batch_ - 1, batch_), end_ - made_);
    table_size_ = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(capacity_)));
    table_.resize(static_cast<std::size_t>(2 * table_size_));
  }

  // The addresses of the rows [first, first + count), valid until the next call.
  const T* const* view(std::int64_t first, std::int64_t count) {
    while (made_ < first + count) advance();
    return table_.data() + (first & (table_size_ - 1));
  }

 protected:
  const Context& context() const { return context_; }

  virtual void on_restart(std::int64_t /*begin*/, std::int64_t /*end*/) {}

  // Makes the next batch and stores the addresses of its rows.
  virtual void locate(std::int64_t first, std::int64_t count, const T** addresses) {
    const std::int64_t stride = round_up(row_length_, kRowAlignment);
    const std::int64_t size = saturating_add(saturating_multiply(capacity_, stride), row_offset_);
    if (ring_.size() < size) {
      ring_ = {context_, size};
      if (padded_) std::ranges::fill(ring_, T{});
    }
    if (next_slot_ == capacity_) next_slot_ = 0;
    T* const rows = ring_.data() + row_offset_ + next_slot_ * stride;
    write(first, count, rows, stride);
    for (std::int64_t row = 0; row < count; ++row) addresses[row] = rows + row * stride;
    next_slot_ += count;
  }

  // Rows that are kept start this many samples after an address that is aligned to a vector.
  void set_row_offset(std::int64_t samples) { row_offset_ = samples; }

 private:
  static constexpr std::int64_t kRowAlignment = simd::kMaxVectorBytes / sizeof(T);

  // The table holds each address twice, `table_size_` apart, so that every view is contiguous.
  void advance() {
    const std::int64_t count = std::min(batch_, end_ - made_);
    const std::int64_t start = made_ & (table_size_ - 1);
    const T** const table = table_.data();
    padded_ ? RowStream::locate(made_, count, table + start) : locate(made_, count, table + start);
    for (std::int64_t i = start; i < start + count; ++i) table[i ^ table_size_] = table[i];
    made_ += count;
  }

  const Context& context_;
  std::int64_t row_length_;
  std::int64_t batch_;
  bool padded_ = false;
  std::int64_t row_offset_ = 0;
  std::int64_t made_ = 0;
  std::int64_t end_ = 0;
  std::int64_t capacity_ = 0;
  std::int64_t next_slot_ = 0;
  std::int64_t table_size_ = 0;
  std::vector<const T*> table_;
  Scratch<T> ring_;
};

}  // namespace foveal::image
