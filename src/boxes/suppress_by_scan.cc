#include <numeric>

#include "boxes/suppress.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "boxes/suppress_by_scan.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "boxes/overlaps-inl.h"

HWY_BEFORE_NAMESPACE();
namespace foveal::boxes::HWY_NAMESPACE {
namespace {

// Decides boxes from the best on, until so few of the rest are open that they deserve to be packed
// together. It returns those, in `rest`, which may be where `ranks` are.
template <class T>
std::span<const KeyedIndex> scan(const Box<T>* boxes, std::span<const KeyedIndex> ranks, T limit,
                                 bool* suppressed, T* room, KeyedIndex* rest) {
  const BoxTag<T> d;
  const hn::RebindToSigned<BoxTag<T>> d_marks;
  using Mark = hn::TFromD<decltype(d_marks)>;
  constexpr std::size_t kLanes = hn::MaxLanes(d);
  constexpr std::size_t kKeptBetweenCounts = 8;
  constexpr std::size_t kMostKept = 2048;  // So that the caller can be interrupted.
  const std::int64_t pitch = BoxColumns<T>::pitch(ranks.size());
  const BoxColumns<T> columns(ranks.size(), room);
  columns.gather(boxes, ranks.data(), 0, ranks.size());
  auto* const marks = reinterpret_cast<Mark*>(room + 5 * pitch);  // -1 if suppressed.
  std::fill_n(marks, pitch, 0);

  std::size_t next = 0;
  for (std::size_t kept = 0; next < ranks.size();) {
    const std::size_t box = next++;
    suppressed[index_of(ranks[box])] = marks[box] != 0;
    if (marks[box] != 0) continue;
    const OverlapTest<T> test(columns, box, limit);
    // Whole vectors include a few better boxes, whose marks are never read again.
    for (std::size_t i = next / kLanes * kLanes; i < ranks.size(); i += kLanes) {
      const auto fresh = hn::BitCast(d_marks, hn::VecFromMask(d, test.from(i)));
      hn::Store(hn::Load(d_marks, marks + i) | fresh, d_marks, marks + i);
    }
    const std::size_t left = ranks.size() - next;
    if (++kept % kKeptBetweenCounts != 0 || left < 8 * kLanes) continue;
    const auto gone =
        static_cast<std::size_t>(-std::accumulate(marks + next, marks + ranks.size(), Mark{0}));
    if (gone > left / 2 || kept == kMostKept) break;
  }

  std::size_t open = 0;
  for (; next < ranks.size(); ++next) {
    suppressed[index_of(ranks[next])] = true;  // An open box gets its answer later.
    rest[open] = ranks[next];
    open += marks[next] == 0 ? 1 : 0;
  }
  return {rest, open};
}

}  // namespace
}  // namespace foveal::boxes::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::boxes {

template <class T>
void suppress_by_scan(std::string_view op, const Box<T>* boxes, std::span<const KeyedIndex> ranks,
                      T limit, bool* suppressed, const Context& context) {
  if (ranks.size() == 1) {
    suppressed[index_of(ranks[0])] = false;
    return;
  }
  const std::int64_t table_bytes = 6 * BoxColumns<T>::pitch(ranks.size()) * sizeof(T);
  const Scratch<std::byte> room(context, table_bytes + ranks.size_bytes());
  for (;;) {
    ranks =
        FOVEAL_DISPATCH(scan<T>)(boxes, ranks, limit, suppressed, reinterpret_cast<T*>(room.data()),
                                 reinterpret_cast<KeyedIndex*>(room.data() + table_bytes));
    if (ranks.empty()) return;
    check_interrupted(op, context);
  }
}

template void suppress_by_scan(std::string_view, const Box<float>*, std::span<const KeyedIndex>,
                               float, bool*, const Context&);
template void suppress_by_scan(std::string_view, const Box<double>*, std::span<const KeyedIndex>,
                               double, bool*, const Context&);

}  // namespace foveal::boxes
#endif
