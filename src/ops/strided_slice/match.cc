#include <algorithm>
#include <utility>
#include <vector>

#include "core/arithmetic.h"
#include "core/fail.h"
#include "foveal/ops/strided_slice.h"

namespace foveal {
namespace {

constexpr std::string_view kName = "match_strided_slice";

struct Entry {
  enum class Kind { kRange, kShrink, kNewAxis };

  Kind kind;
  std::int64_t begin = 0;
  std::int64_t end = 0;  // -1 for a range that runs backwards through the first element.
  std::int64_t step = 1;
};

// Aligns the view's axes with the base's, in order. Each of the base's is either the source of one
// of the view's or is shrunk, and those of the view's that are left over must have size 1.
class Matcher {
 public:
  // `origin` is the index in the base of the view's first element, or zeros if it has none.
  Matcher(const Shape& base, const Strides& base_strides, const Shape& origin, const Shape& shape,
          const Strides& strides, bool empty)
      : base_(base),
        base_strides_(base_strides),
        origin_(origin),
        shape_(shape),
        strides_(strides),
        empty_(empty) {}

  std::optional<std::vector<Entry>> match() {
    return align(0, 0) ? std::optional(entries_) : std::nullopt;
  }

 private:
  bool align(int base_axis, int axis) {
    const bool base_left = base_axis < base_.size();
    const bool view_left = axis < shape_.size();
    if (!base_left && !view_left) return true;
    if (std::exchange(tried_[base_axis][axis], true)) return false;
    const auto attempt = [&](const Entry& entry, int next_base_axis, int next_axis) {
      entries_.push_back(entry);
      if (align(next_base_axis, next_axis)) return true;
      entries_.pop_back();
      return false;
    };
    if (base_left && view_left) {
      const std::optional<Entry> entry = range(base_axis, axis);
      if (entry && attempt(*entry, base_axis + 1, axis + 1)) return true;
    }
    if (base_left && base_[base_axis] > 0) {
      const std::int64_t index = origin_[base_axis];
      if (attempt({Entry::Kind::kShrink, index, index + 1}, base_axis + 1, axis)) return true;
    }
    return view_left && shape_[axis] == 1 && attempt({Entry::Kind::kNewAxis}, base_axis, axis + 1);
  }

  std::optional<Entry> range(int base_axis, int axis) const {
    const std::int64_t size = shape_[axis];
    const std::int64_t first = origin_[base_axis];
    if (size > base_[base_axis]) return std::nullopt;
    if (empty_ || size == 1) return Entry{Entry::Kind::kRange, first, first + size};
    const std::int64_t step = strides_[axis] / base_strides_[base_axis];
    if (step == 0 || step * base_strides_[base_axis] != strides_[axis]) return std::nullopt;
    const auto reach = checked_multiply(step, size - 1);
    if (!reach || *reach < -first || *reach >= base_[base_axis] - first) return std::nullopt;
    return Entry{Entry::Kind::kRange, first, first + *reach + (step > 0 ? 1 : -1), step};
  }

  const Shape& base_;
  const Strides& base_strides_;
  const Shape& origin_;
  const Shape& shape_;
  const Strides& strides_;
  bool empty_;
  bool tried_[kMaxRank + 1][kMaxRank + 1] = {};
  std::vector<Entry> entries_;
};

StridedSliceOptions to_options(const std::vector<Entry>& entries) {
  StridedSliceOptions options;
  std::vector<std::int64_t> begin;
  std::vector<std::int64_t> end;
  std::vector<std::int64_t> strides;
  for (const Entry& entry : entries) {
    const std::uint64_t bit = std::uint64_t{1} << begin.size();
    if (entry.kind == Entry::Kind::kShrink) options.shrink_axis_mask |= bit;
    if (entry.kind == Entry::Kind::kNewAxis) options.new_axis_mask |= bit;
    if (entry.end < 0) options.end_mask |= bit;
    begin.push_back(entry.begin);
    end.push_back(std::max<std::int64_t>(entry.end, 0));
    strides.push_back(entry.step);
  }
  options.begin = SliceIndices(begin);
  options.end = SliceIndices(end);
  options.strides = SliceIndices(strides);
  return options;
}

void check_sizes(std::string_view argument, const Shape& shape) {
  if (std::any_of(shape.begin(), shape.end(), [](std::int64_t size) { return size < 0; })) {
    fail_argument(kName, argument, " must have no negative size, got ", shape);
  }
}

}  // namespace

std::optional<StridedSliceOptions> match_strided_slice(const Shape& base_shape, const Shape& shape,
                                                       const Strides& strides,
                                                       std::int64_t offset) {
  check_sizes("base_shape", base_shape);
  check_sizes("shape", shape);
  if (strides.size() != shape.size()) {
    fail_argument(kName, "strides must have the length of shape, ", shape.size(), ", got ",
                  strides.size());
  }
  const Dim base_count = DynamicShape(base_shape).element_count();
  if (!base_count.is_bounded()) {
    fail_argument(kName, "base_shape must have fewer than 2^63 elements, got ", base_shape);
  }

  const bool empty = DynamicShape(shape).element_count() == 0;
  if (!empty && (offset < 0 || offset >= base_count.lo)) return std::nullopt;
  Shape origin = Shape::filled(base_shape.size(), 0);
  Strides base_strides = origin;
  std::int64_t stride = 1;
  for (int axis = base_shape.size() - 1; axis >= 0 && !empty; --axis) {
    origin[axis] = offset / stride % base_shape[axis];
    base_strides[axis] = stride;
    stride *= base_shape[axis];
  }

  const auto entries = Matcher(base_shape, base_strides, origin, shape, strides, empty).match();
  return entries ? std::optional(to_options(*entries)) : std::nullopt;
}

}  // namespace foveal
