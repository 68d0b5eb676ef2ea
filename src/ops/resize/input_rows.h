#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <vector>

#include "core/visit_dtype.h"
#include "image/row_stream.h"
#include "ops/resize/gather.h"
#include "ops/resize/planes.h"
#include "simd/convert.h"

namespace foveal::ops {

// The rows that a resize reads, with all the planes stacked.
struct InputPlanes {
  TensorView view;
  // The rows of a plane that are used. Empty means all.
  std::vector<std::int64_t> rows = {};
  // Picks the columns that are used. Without it, rows are contiguous and aligned.
  std::optional<RowGather> gather = std::nullopt;

  std::int64_t height() const { return rows.empty() ? view.size(2) : std::ssize(rows); }

  // Calls visit(address) for `count` rows of the stack.
  template <class Visit>
  void for_each_row(std::int64_t first, std::int64_t count, const Visit& visit) const {
    // In locals, which the visitor's stores cannot change.
    const std::byte* const data = view.data<std::byte>();
    const std::int64_t strides[] = {view.byte_strides()[0], view.byte_strides()[1],
                                    view.byte_strides()[2]};
    const std::int64_t* const used = rows.empty() ? nullptr : rows.data();
    for (StackedRow row(view, height(), first); count > 0; --count, row.advance()) {
      visit(data + row.offset_of(used != nullptr ? used[row.y] : row.y, strides));
    }
  }
};

// The numbers that some rows of some slices have in a plane, whose slices have `height` rows.
inline std::vector<std::int64_t> rows_of_slices(std::span<const std::int64_t> slices,
                                                std::span<const std::int64_t> rows,
                                                std::int64_t height) {
  std::vector<std::int64_t> numbers;
  numbers.reserve(slices.size() * rows.size());
  for (const std::int64_t slice : slices) {
    for (const std::int64_t row : rows) numbers.push_back(slice * height + row);
  }
  return numbers;
}

// Those rows as samples of type T. They are read in place if they are such already.
template <class T>
class InputRows final : public image::RowStream<T> {
 public:
  InputRows(const InputPlanes& planes, std::int64_t row_length, const Context& context)
      : image::RowStream<T>(context, row_length, is_direct(planes) ? 32 : batch_for(row_length)),
        planes_(planes) {
    if (planes.gather && planes.view.dtype() != kDType<T>) {
      gathered_ = {context, row_length * size_of(planes.view.dtype())};
    }
  }

  void write(std::int64_t first, std::int64_t count, T* rows, std::int64_t stride) override {
    planes_.for_each_row(first, count, [&](const std::byte* row) {
      convert(row, rows);
      rows += stride;
    });
  }

 private:
  // Rows that are made early must not push each other out of the first-level cache.
  static std::int64_t batch_for(std::int64_t row_length) {
    return row_length > 1024 ? 1 : row_length > 64 ? 4 : 16;
  }

  static bool is_direct(const InputPlanes& planes) {
    return !planes.gather && planes.view.dtype() == kDType<T>;
  }

  void locate(std::int64_t first, std::int64_t count, const T** addresses) override {
    if (!is_direct(planes_)) return image::RowStream<T>::locate(first, count, addresses);
    planes_.for_each_row(first, count, [&](const std::byte* row) {
      *addresses++ = reinterpret_cast<const T*>(row);
    });
  }

  void convert(const std::byte* row, T* out) const {
    if constexpr (std::is_same_v<T, float>) {
      if (planes_.view.dtype() != DType::kFloat32) {
        if (planes_.gather) (*planes_.gather)({&row, 1}, gathered_.data());
        return simd::widen_row(planes_.gather ? gathered_.data() : row, planes_.view.dtype(), out,
                               this->row_length());
      }
    }
    if (planes_.gather) return (*planes_.gather)({&row, 1}, reinterpret_cast<std::byte*>(out));
    std::memcpy(out, row, static_cast<std::size_t>(this->row_length()) * sizeof(T));
  }

  const InputPlanes& planes_;
  Scratch<std::byte> gathered_;
};

}  // namespace foveal::ops
