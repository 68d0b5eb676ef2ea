#include <bit>
#include <exception>

#include "core/fail.h"
#include "foveal/ops/strided_slice.h"
#include "layout/copy.h"
#include "ops/call.h"
#include "ops/descriptor.h"
#include "ops/strided_slice/range.h"

namespace foveal {
namespace {

constexpr std::string_view kName = "strided_slice";

// Each axis shrunk, as many added, and an ellipsis.
constexpr int kMaxEntries = 2 * kMaxRank + 1;

// The first `count` entries of a slice, with the masks' order of precedence applied.
class Entries {
 public:
  Entries(const StridedSliceOptions& options, int count)
      : options_(options),
        count_(count),
        ellipsis_(options.ellipsis_mask & low_bits(count)),
        added_(options.new_axis_mask & low_bits(count) & ~ellipsis_),
        shrunk_(options.shrink_axis_mask & low_bits(count) & ~ellipsis_ & ~added_) {}

  int indexed_axes() const { return count_ - std::popcount(ellipsis_ | added_); }
  int rank_change() const { return std::popcount(added_) - std::popcount(shrunk_); }

  // Tells the visitor, in order, what becomes of each axis of the input and where axes are added.
  template <class Visitor>
  void walk(int rank, Visitor& visitor) const {
    int axis = 0;
    for (int entry = 0; entry < count_; ++entry) {
      if (has(ellipsis_, entry)) {
        for (int left = rank - indexed_axes(); left > 0; --left) visitor.keep(axis++);
      } else if (has(added_, entry)) {
        visitor.add();
      } else if (has(shrunk_, entry)) {
        visitor.shrink(axis++, entry, range(entry));
      } else {
        visitor.slice(axis++, entry, range(entry));
      }
    }
    while (axis < rank) visitor.keep(axis++);
  }

 private:
  static std::uint64_t low_bits(int count) { return (std::uint64_t{1} << count) - 1; }
  static bool has(std::uint64_t mask, int entry) { return ((mask >> entry) & 1) != 0; }

  ops::SliceRange range(int entry) const {
    return {.begin = options_.begin[entry],
            .end = options_.end[entry],
            .step = options_.strides ? (*options_.strides)[entry] : 1,
            .open_begin = has(options_.begin_mask, entry),
            .open_end = has(options_.end_mask, entry)};
  }

  const StridedSliceOptions& options_;
  int count_;
  std::uint64_t ellipsis_;
  std::uint64_t added_;
  std::uint64_t shrunk_;
};

struct ShapeBuilder {
  void keep(int axis) { result.push_back(input[axis]); }
  void add() { result.push_back(1); }

  void slice(int axis, int entry, const ops::SliceRange& range) {
    if (range.step == 0) fail_argument(kName, "strides[", entry, "] must not be zero, got 0");
    result.push_back(range.length(input[axis]));
  }

  void shrink(int axis, int entry, const ops::SliceRange& range) const {
    if (range.step.value_or(1) <= 0) {
      fail_argument(kName, "strides[", entry, "] must be above zero for a shrunk axis, got ",
                    *range.step);
    }
    const std::int64_t index = range.begin.value_or(0);
    if ((index < 0 ? ~index : index) < input[axis].hi) return;
    fail_argument(kName, "begin[", entry, "] is out of range: it must index axis ", axis,
                  " of x, of size ", input[axis], ", to shrink it, got ",
                  range.begin ? concat(index) : "an unknown value");
  }

  const DynamicShape& input;
  DynamicShape result;
};

// Needs a slice that inference has accepted and whose result is not empty.
struct ViewBuilder {
  void keep(int axis) { strides.push_back(input.byte_strides()[axis]); }
  void add() { strides.push_back(0); }

  void slice(int axis, int entry, const ops::SliceRange& range) {
    if (!range.is_known()) refuse_unknown(entry);
    const std::int64_t stride = input.byte_strides()[axis];
    data += range.first(input.size(axis)) * stride;
    // A step that is never taken may be too large to multiply.
    strides.push_back(shape[strides.size()] > 1 ? *range.step * stride : 0);
  }

  void shrink(int axis, int entry, const ops::SliceRange& range) {
    if (!range.begin) refuse_unknown(entry);
    data += (*range.begin + (*range.begin < 0 ? input.size(axis) : 0)) * input.byte_strides()[axis];
  }

  [[noreturn]] static void refuse_unknown(int entry) {
    fail_argument(kName, "entry ", entry, " of begin, end and strides must be known to run");
  }

  const TensorView& input;
  const Shape& shape;
  const std::byte* data = input.data<std::byte>();
  Strides strides;
};

Dim entry_count(const StridedSliceOptions& options) {
  const Dim begin = options.begin.length();
  const Dim end = options.end.length();
  std::optional<Dim> count = intersect(begin, end);
  if (!count) fail_argument(kName, "begin and end must have one length, got ", begin, " and ", end);
  if (options.strides) count = intersect(*count, options.strides->length());
  if (!count) {
    fail_argument(kName, "begin, end and strides must have one length, got ", begin, ", ", end,
                  " and ", options.strides->length());
  }
  if (count->lo < 0 || count->lo > kMaxEntries) {
    fail_argument(kName, "begin must have at most ", kMaxEntries, " entries, got ", *count);
  }
  return *count;
}

DynamicShape sliced_shape(const DynamicShape& input, const Entries& entries) {
  const int indexed = entries.indexed_axes();
  if (indexed > (input.has_rank() ? input.rank() : kMaxRank)) {
    fail_argument(kName, "begin must index no more axes than x has, got ", indexed, " for shape ",
                  input);
  }
  if (!input.has_rank()) {
    // If the fewest axes that x can have are refused, so are more.
    sliced_shape(DynamicShape::of_rank(indexed), entries);
    return input;
  }
  if (const int rank = input.rank() + entries.rank_change(); rank > kMaxRank) {
    fail_argument(kName, "new_axis_mask must leave the rank at most ", kMaxRank, ", got ", rank);
  }
  ShapeBuilder builder{input};
  entries.walk(input.rank(), builder);
  return builder.result;
}

// Covers each count that is valid. If none is, it throws the error of the first.
DynamicShape sliced_shape(const DynamicShape& input, const StridedSliceOptions& options,
                          Dim counts) {
  const bool keeps_rank =
      input.has_rank() && (options.new_axis_mask | options.shrink_axis_mask) == 0;
  std::optional<DynamicShape> all;
  std::exception_ptr refusal;
  for (int count = static_cast<int>(counts.lo); counts.contains(count) && count <= kMaxEntries;
       ++count) {
    try {
      const DynamicShape one = sliced_shape(input, Entries(options, count));
      if (!keeps_rank) return DynamicShape::unknown_rank();
      if (!all) all = one;
      for (int axis = 0; axis < one.rank(); ++axis) (*all)[axis] = hull((*all)[axis], one[axis]);
    } catch (const Error&) {
      if (!refusal) refusal = std::current_exception();
    }
  }
  if (!all) std::rethrow_exception(refusal);
  return *all;
}

constexpr std::string_view kInputs[] = {"x"};
constexpr std::string_view kAttributes[] = {
    "begin",    "end",           "strides",       "begin_mask",
    "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"};

constexpr Descriptor<ViewCopy> kStridedSlice({.name = kName,
                                              .inputs = kInputs,
                                              .attributes = kAttributes,
                                              .rule = type_erased<infer_strided_slice>},
                                             run_view_copy, FOVEAL_IF_CUDA(run_view_copy));

}  // namespace

const Operator& strided_slice_operator() { return kStridedSlice; }

Spec infer_strided_slice(const Spec& x, const StridedSliceOptions& options) {
  if (std::popcount(options.ellipsis_mask) > 1) {
    fail_argument(kName, "ellipsis_mask must mark at most one ellipsis, got ",
                  std::popcount(options.ellipsis_mask), " ellipses");
  }
  const Dim count = entry_count(options);
  if (!count.is_known()) return {sliced_shape(x.shape, options, count), x.dtype};
  return {sliced_shape(x.shape, Entries(options, static_cast<int>(count.lo))), x.dtype};
}

TensorView strided_slice_view(const TensorView& x, const StridedSliceOptions& options) {
  const Spec spec = infer_strided_slice(x.spec(), options);
  const Dim count = entry_count(options);
  const std::optional<Shape> shape = spec.shape.known();
  if (!count.is_known() || !shape) {
    fail_argument(kName, "begin, end and strides must be known to run, got a result of ", spec);
  }
  if (spec.shape.element_count() == 0) return {x.data(), x.dtype(), *shape, x.device()};
  ViewBuilder builder{x, *shape};
  Entries(options, static_cast<int>(count.lo)).walk(x.rank(), builder);
  return {builder.data, x.dtype(), *shape, builder.strides, x.device()};
}

Tensor strided_slice(const TensorView& x, const StridedSliceOptions& options, const Output& out,
                     const Context& context) {
  const TensorView view = strided_slice_view(x, options);
  Tensor result = prepare_output(kStridedSlice, view.spec(), {x}, out, context);
  kStridedSlice.launch(x.device(), {result, view}, context);
  return result;
}

}  // namespace foveal
