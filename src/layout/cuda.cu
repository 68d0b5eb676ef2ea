#include <algorithm>
#include <bit>
#include <cstdlib>

#include "core/arithmetic.h"
#include "layout/cuda_kernels.h"

namespace foveal::cuda {
namespace {

constexpr std::int64_t kWidestAccess = 16;
// So that a launch's words, however narrow, can be counted in 31 bits.
constexpr std::int64_t kMaxBytesPerLaunch = std::int64_t{1} << 30;
// A tile with a shorter side is mostly empty, and GatherWords does better.
constexpr std::int64_t kMinTileSide = 8;
// From this many words in a row, GatherRows' neighbouring threads cover half a warp.
constexpr std::int64_t kMinLongRow = 128;

std::int64_t address(const std::byte* pointer) {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(pointer));
}

// The widest access to which all the ORed offsets are aligned.
std::int64_t alignment_of(std::int64_t offsets) {
  return std::int64_t{1} << std::countr_zero(static_cast<std::uint64_t>(offsets | kWidestAccess));
}

// The copy's pointers and the strides of all its axes but two, ORed together.
std::int64_t offsets_without(const layout::CanonicalCopy& copy, int skipped, int also_skipped) {
  std::int64_t offsets = address(copy.to) | address(copy.from);
  for (int i = 0; i < copy.axes.size(); ++i) {
    if (i != skipped && i != also_skipped)
      offsets |= copy.axes[i].to_stride | copy.axes[i].from_stride;
  }
  return offsets;
}

AxisWalk walk_without(AxisWalk walk, const layout::CanonicalCopy& copy, int skipped,
                      int also_skipped) {
  for (int i = copy.axes.size() - 1; i >= 0; --i) {
    if (i != skipped && i != also_skipped) walk.add(copy.axes[i]);
  }
  return walk;
}

// The two axes of a transpose: the source's rows, which are dense in the target, and its columns.
struct Matrix {
  AxisWalk others;
  layout::CopyAxis rows;
  layout::CopyAxis columns;
  std::int64_t other_offsets;
};

template <class Word, int kChannels, bool kToPlanes>
bool try_interleave(const Stream& stream, const Matrix& matrix) {
  using Kernel = Interleave<Word, kChannels, kToPlanes>;
  const layout::CopyAxis& channels = kToPlanes ? matrix.columns : matrix.rows;
  const layout::CopyAxis& pixels = kToPlanes ? matrix.rows : matrix.columns;
  const std::int64_t pixel_stride = kToPlanes ? pixels.from_stride : pixels.to_stride;
  const std::int64_t plane_stride = kToPlanes ? channels.to_stride : channels.from_stride;
  if (channels.size != kChannels || pixel_stride != kChannels * sizeof(Word) ||
      pixels.size % Kernel::kLanes != 0 || pixels.size < 32 * Kernel::kLanes ||
      alignment_of(matrix.other_offsets | plane_stride) < kWidestAccess) {
    return false;
  }
  const std::int64_t runs = pixels.size / Kernel::kLanes;
  const std::int64_t blocks = divide_up(runs, Kernel::kThreads);
  launch(stream, blocks * matrix.others.count(),
         Kernel{matrix.others, Divisor(blocks), static_cast<std::uint32_t>(runs), plane_stride});
  return true;
}

template <class Word, int... kChannels>
bool try_interleaves(const Stream& stream, const Matrix& matrix) {
  return (... || (try_interleave<Word, kChannels, true>(stream, matrix) ||
                  try_interleave<Word, kChannels, false>(stream, matrix)));
}

template <class Word, int kLanes>
void transpose(const Stream& stream, const Matrix& matrix) {
  using Kernel = TransposeTiles<Word, kLanes>;
  const std::int64_t down = divide_up(matrix.rows.size, Kernel::kSide);
  const std::int64_t across = divide_up(matrix.columns.size, Kernel::kSide);
  launch(stream, down * across * matrix.others.count(),
         Kernel{matrix.others, Divisor(down), Divisor(across),
                static_cast<std::uint32_t>(matrix.rows.size),
                static_cast<std::uint32_t>(matrix.columns.size), matrix.rows.from_stride,
                matrix.columns.to_stride});
}

template <class Word>
bool try_transposes(const Stream& stream, const layout::CanonicalCopy& copy) {
  constexpr int kLanes = kWidestAccess / sizeof(Word);
  const int rows = copy.axes.size() - 1;
  int columns = rows - 1;
  while (columns >= 0 && copy.axes[columns].from_stride != sizeof(Word)) --columns;
  if (columns < 0 || copy.axes[rows].to_stride != sizeof(Word) ||
      std::abs(copy.axes[rows].from_stride) <= static_cast<std::int64_t>(sizeof(Word))) {
    return false;
  }
  const Matrix matrix{walk_without(AxisWalk(copy), copy, rows, columns), copy.axes[rows],
                      copy.axes[columns], offsets_without(copy, rows, columns)};
  if constexpr (sizeof(Word) <= 4) {
    if (try_interleaves<Word, 2, 3, 4>(stream, matrix)) return true;
  }
  if (std::min(matrix.rows.size, matrix.columns.size) < kMinTileSide) return false;
  const std::int64_t offsets =
      matrix.other_offsets | matrix.rows.from_stride | matrix.columns.to_stride;
  const bool has_whole_runs = (matrix.rows.size | matrix.columns.size) % kLanes == 0;
  if (has_whole_runs && alignment_of(offsets) == kWidestAccess) {
    transpose<Word, kLanes>(stream, matrix);
  } else {
    transpose<Word, 1>(stream, matrix);
  }
  return true;
}

template <class Word, int kLanes>
void gather(const Stream& stream, const layout::CanonicalCopy& copy) {
  using Kernel = GatherWords<Word, kLanes>;
  const int last = copy.axes.size() - 1;
  const layout::CopyAxis& inner = copy.axes[last];
  AxisWalk items(copy);
  items.add({inner.size / kLanes, inner.to_stride * kLanes, inner.from_stride * kLanes});
  items = walk_without(items, copy, last, last);
  launch(stream, divide_up(items.count(), Kernel::kItems),
         Kernel{items, static_cast<std::uint32_t>(items.count()), inner.from_stride});
}

template <class Word>
void gather_rows(const Stream& stream, const layout::CanonicalCopy& copy) {
  using Kernel = GatherRows<Word>;
  const int last = copy.axes.size() - 1;
  const layout::CopyAxis& inner = copy.axes[last];
  const AxisWalk rows = walk_without(AxisWalk(copy), copy, last, last);
  const std::int64_t spacing = divide_up(inner.size, Kernel::kWords);
  const std::int64_t threads = rows.count() * spacing;
  launch(stream, divide_up(threads, Kernel::kThreads),
         Kernel{rows, Divisor(spacing), static_cast<std::uint32_t>(threads),
                static_cast<std::uint32_t>(spacing), static_cast<std::uint32_t>(inner.size),
                inner.to_stride, inner.from_stride});
}

template <class Word>
void copy_words(const Stream& stream, const layout::CanonicalCopy& copy) {
  if (try_transposes<Word>(stream, copy)) return;
  constexpr int kLanes = std::min<int>(4, kWidestAccess / sizeof(Word));
  std::int64_t targets = address(copy.to) | copy.axes.back().size * sizeof(Word);
  for (int i = 0; i + 1 < copy.axes.size(); ++i) targets |= copy.axes[i].to_stride;
  if (copy.axes.back().to_stride == sizeof(Word) && targets % (kLanes * sizeof(Word)) == 0) {
    return gather<Word, kLanes>(stream, copy);
  }
  if constexpr (sizeof(Word) <= 4) {
    if (copy.axes.back().size >= kMinLongRow) return gather_rows<Word>(stream, copy);
  }
  gather<Word, 1>(stream, copy);
}

void copy_elements(const Stream& stream, layout::CanonicalCopy copy);

void copy_in_halves(const Stream& stream, const layout::CanonicalCopy& copy) {
  const layout::CopyAxis outer = copy.axes[0];
  const std::int64_t cuts[] = {0, outer.size / 2, outer.size};
  for (int half = 0; half < 2; ++half) {
    layout::CanonicalCopy part = copy;
    part.to += cuts[half] * outer.to_stride;
    part.from += cuts[half] * outer.from_stride;
    part.axes[0].size = cuts[half + 1] - cuts[half];
    if (part.axes[0].size == 1) {
      part.axes = Axes<layout::CopyAxis>(std::span(copy.axes.begin() + 1, copy.axes.end()));
    }
    copy_elements(stream, part);
  }
}

void copy_elements(const Stream& stream, layout::CanonicalCopy copy) {
  // A dense row is one long element, which is then cut into the widest words that it allows.
  if (!copy.axes.empty() && copy.axes.back().to_stride == copy.element_bytes &&
      copy.axes.back().from_stride == copy.element_bytes) {
    copy.element_bytes *= copy.axes.back().size;
    copy.axes.pop_back();
  }
  if (copy.axes.empty()) {
    return stream.copy(copy.to, copy.from, static_cast<std::size_t>(copy.element_bytes));
  }
  std::int64_t bytes = copy.element_bytes;
  for (const layout::CopyAxis& axis : copy.axes) bytes *= axis.size;
  if (bytes > kMaxBytesPerLaunch || copy.axes.size() == kMaxRank)
    return copy_in_halves(stream, copy);

  const std::int64_t word = alignment_of(copy.element_bytes | offsets_without(copy, -1, -1));
  if (word < copy.element_bytes) copy.axes.push_back({copy.element_bytes / word, word, word});
  switch (word) {
    case 1:
      return copy_words<std::uint8_t>(stream, copy);
    case 2:
      return copy_words<std::uint16_t>(stream, copy);
    case 4:
      return copy_words<std::uint32_t>(stream, copy);
    case 8:
      return copy_words<std::uint64_t>(stream, copy);
    default:
      return copy_words<Pack<std::uint64_t, 2>>(stream, copy);
  }
}

}  // namespace
}  // namespace foveal::cuda

namespace foveal::layout {

void copy_cuda(const CanonicalCopy& copy, const Context& context) {
  cuda::copy_elements(cuda::Stream("copy", copy.device, context), copy);
}

}  // namespace foveal::layout
