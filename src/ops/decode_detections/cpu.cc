#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <tuple>
#include <vector>

#include "boxes/select.h"
#include "core/parallel.h"
#include "core/views.h"
#include "layout/dense_array.h"
#include "ops/decode_detections/plan.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/decode_detections/cpu.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace foveal::ops::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

// Lets kRows classes, from `first` on, challenge the best so far of one vector of anchors. A NaN
// wins, as in torch.max, and so drops its anchor.
template <int kRows, class D, class T = hn::TFromD<D>>
HWY_INLINE void challenge(D d, const T* scores, std::int64_t pitch, std::int64_t first, T* best,
                          hwy::MakeSigned<T>* labels) {
  const hn::RebindToSigned<D> d_labels;
  auto top = hn::LoadU(d, best);
  auto label = hn::LoadU(d_labels, labels);
  for (std::int64_t row = first; row < first + kRows; ++row) {
    const auto score = hn::LoadU(d, scores + row * pitch);
    const auto wins = hn::Gt(score, top);
    label = hn::IfThenElse(hn::RebindMask(d_labels, wins), hn::Set(d_labels, row), label);
    top = hn::Or(hn::IfThenElse(wins, score, top), hn::VecFromMask(d, hn::IsNaN(score)));
  }
  hn::StoreU(top, d, best);
  hn::StoreU(label, d_labels, labels);
}

template <int kRows, class T>
void challenge_all(const T* scores, std::int64_t pitch, std::int64_t first, std::int64_t anchors,
                   T* best, hwy::MakeSigned<T>* labels) {
  const hn::ScalableTag<T> d;
  constexpr std::int64_t kLanes = hn::MaxLanes(d);
  std::int64_t i = 0;
  for (; i + kLanes <= anchors; i += kLanes) {
    challenge<kRows>(d, scores + i, pitch, first, best + i, labels + i);
  }
  for (; i < anchors; ++i) {
    challenge<kRows>(hn::CappedTag<T, 1>(), scores + i, pitch, first, best + i, labels + i);
  }
}

// Each anchor's highest score and its first class with that score. Classes are `pitch` apart.
template <class T>
void find_best_classes(const T* scores, std::int64_t pitch, std::int64_t classes,
                       std::int64_t anchors, T* best, hwy::MakeSigned<T>* labels) {
  std::copy_n(scores, anchors, best);
  std::fill_n(labels, anchors, 0);
  std::int64_t row = 1;
  for (; row + 4 <= classes; row += 4) challenge_all<4>(scores, pitch, row, anchors, best, labels);
  for (; row < classes; ++row) challenge_all<1>(scores, pitch, row, anchors, best, labels);
}

}  // namespace
}  // namespace foveal::ops::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal::ops {
namespace {

constexpr std::string_view kName = "decode_detections";
// Their best scores and classes stay in the first-level cache.
constexpr std::int64_t kAnchorsPerTile = 1024;
constexpr double kNanosecondsPerScore = 0.1;
// These keep a slice of candidates, with all that NMS needs for it, within the bound on scratch.
constexpr std::int64_t kInputBytesPerCandidate = 128;
constexpr std::int64_t kLeastPerSlice = 2048;

// x1, y1, x2, y2, score and class.
using Detection = std::array<float, 6>;

// One image's predictions.
template <class T>
struct Head {
  const T* data;
  std::int64_t classes;
  std::int64_t anchors;

  const T* scores(std::int64_t label) const { return data + (4 + label) * anchors; }
  boxes::Box<T> box(std::int64_t anchor) const {
    return boxes::Box<T>::from_center(data[anchor], data[anchors + anchor],
                                      data[2 * anchors + anchor], data[3 * anchors + anchor]);
  }
};

// A class of an anchor.
template <class T>
struct Candidate {
  T score;
  std::int32_t anchor;
  std::int32_t label;

  // Whether it is the better.
  friend bool operator<(const Candidate& a, const Candidate& b) {
    return std::tie(b.score, a.anchor, a.label) < std::tie(a.score, b.anchor, b.label);
  }
};

// Leaves those that NMS keeps, best first. Of equal scores the earlier candidate is the better.
template <class T>
void suppress(const DecodeDetectionsPlan& plan, const Head<T>& head,
              std::vector<Candidate<T>>& candidates, const Context& context) {
  const std::int64_t count = std::ssize(candidates);
  const Scratch<boxes::Box<T>> boxes(context, count);
  const Scratch<T> scores(context, count);
  const Scratch<std::int64_t> classes(context, count);
  for (std::int64_t i = 0; i < count; ++i) {
    boxes[i] = head.box(candidates[i].anchor);
    scores[i] = candidates[i].score;
    classes[i] = candidates[i].label;
  }
  const Scratch<KeyedIndex> room(context, count);
  const boxes::Selection<T> selection{kName, boxes.data(),
                                      plan.class_agnostic ? nullptr : classes.data(),
                                      plan.iou_threshold, plan.max_output};
  const std::span<KeyedIndex> kept = boxes::select_boxes(
      selection, boxes::rank_scores<T>(scores.span(), {}, room.data(), context), context);
  std::vector<Candidate<T>> chosen(kept.size());
  std::transform(kept.begin(), kept.end(), chosen.begin(),
                 [&](KeyedIndex rank) { return candidates[index_of(rank)]; });
  candidates = std::move(chosen);
}

template <class T>
std::vector<Candidate<T>> decode_best_classes(const DecodeDetectionsPlan& plan, const Head<T>& head,
                                              const Context& context) {
  const Scratch<T> best(context, head.anchors);
  const Scratch<hwy::MakeSigned<T>> labels(context, head.anchors);
  parallel_for(context, divide_up(head.anchors, kAnchorsPerTile),
               kNanosecondsPerScore * static_cast<double>(head.classes * kAnchorsPerTile),
               [&](std::int64_t begin, std::int64_t end) {
                 for (std::int64_t tile = begin; tile < end; ++tile) {
                   const std::int64_t first = tile * kAnchorsPerTile;
                   FOVEAL_DISPATCH(find_best_classes<T>)
                   (head.scores(0) + first, head.anchors, head.classes,
                    std::min(kAnchorsPerTile, head.anchors - first), &best[first], &labels[first]);
                 }
               });
  const Scratch<KeyedIndex> room(context, head.anchors);
  const std::span<KeyedIndex> passed =
      boxes::find_above<T>(best.span(), static_cast<T>(plan.score_threshold), room.data());
  std::vector<Candidate<T>> candidates(passed.size());
  std::transform(passed.begin(), passed.end(), candidates.begin(),
                 [&](KeyedIndex rank) -> Candidate<T> {
                   const auto anchor = static_cast<std::int32_t>(rank);
                   return {best[anchor], anchor, static_cast<std::int32_t>(labels[anchor])};
                 });
  suppress(plan, head, candidates, context);
  return candidates;
}

// Walks through all the classes above a threshold, a slice of the best at a time.
template <class T>
class Slices {
 public:
  Slices(const Head<T>& head, T threshold) : head_(head), threshold_(threshold) {}

  bool is_done() const { return is_done_; }

  // From `count` to twice as many, or all that are left, by anchor and then by class.
  void append_next(std::int64_t count, std::vector<Candidate<T>>& to, const Context& context) {
    const std::vector<Candidate<T>> slice = find_next(count, context);
    const Scratch<KeyedIndex> order(context, std::ssize(slice));
    for (std::int64_t i = 0; i < order.size(); ++i) {
      order[i] = keyed_index(
          static_cast<std::uint32_t>(slice[i].anchor * head_.classes + slice[i].label), i);
    }
    sort_by_key(order.span(), context);
    to.reserve(to.size() + slice.size());
    for (const KeyedIndex entry : order) to.push_back(slice[index_of(entry)]);
  }

 private:
  static constexpr std::int32_t kNoAnchor = -1;  // It comes before all candidates with its score.

  std::vector<Candidate<T>> find_next(std::int64_t count, const Context& context) {
    const Scratch<KeyedIndex> room(context, head_.anchors);
    std::vector<Candidate<T>> slice;
    Candidate<T> worst{threshold_, kNoAnchor};
    for (std::int32_t label = 0; label < head_.classes; ++label) {
      const std::span<const T> scores(head_.scores(label), head_.anchors);
      const T floor = std::nextafter(worst.score, threshold_);  // To let ties through.
      for (const KeyedIndex anchor : boxes::find_above(scores, floor, room.data())) {
        const Candidate<T> candidate{scores[anchor], static_cast<std::int32_t>(anchor), label};
        if (!(last_ < candidate && candidate < worst)) continue;
        slice.push_back(candidate);
        if (std::ssize(slice) < 2 * count) continue;
        std::nth_element(slice.begin(), slice.begin() + count - 1, slice.end());
        slice.resize(count);
        worst = slice.back();
      }
    }
    last_ = worst;
    is_done_ = worst.anchor == kNoAnchor;
    return slice;
  }

  Head<T> head_;
  T threshold_;
  Candidate<T> last_{std::numeric_limits<T>::infinity(), kNoAnchor};  // The worst so far.
  bool is_done_ = false;
};

// All the candidates at once could take many times the memory of the predictions. But only the
// kept boxes of one slice bear on the next, and the first slice usually fills the result.
template <class T>
std::vector<Candidate<T>> decode_all_classes(const DecodeDetectionsPlan& plan, const Head<T>& head,
                                             const Context& context) {
  const std::int64_t affordable =
      head.classes * head.anchors * size_of(plan.predictions.dtype()) / kInputBytesPerCandidate;
  Slices<T> slices(head, static_cast<T>(plan.score_threshold));
  std::vector<Candidate<T>> kept;
  std::int64_t count = plan.max_output;
  while (!slices.is_done() && std::ssize(kept) < plan.max_output) {
    check_interrupted(kName, context);
    count = std::max(std::min(4 * count, affordable + std::ssize(kept) / 8), kLeastPerSlice);
    slices.append_next(count, kept, context);
    suppress(plan, head, kept, context);
  }
  return kept;
}

template <class T>
std::vector<Detection> decode_image(const DecodeDetectionsPlan& plan, std::int64_t image,
                                    const Context& context) {
  const layout::DenseArray<T> values(subview(plan.predictions, image), context);
  const Head<T> head{values.data(), plan.predictions.size(1) - 4, plan.predictions.size(2)};
  const std::vector<Candidate<T>> kept = plan.multi_label
                                             ? decode_all_classes(plan, head, context)
                                             : decode_best_classes(plan, head, context);
  std::vector<Detection> detections(kept.size());
  std::transform(kept.begin(), kept.end(), detections.begin(),
                 [&](const Candidate<T>& candidate) -> Detection {
                   const boxes::Box<T> box = head.box(candidate.anchor);
                   const auto narrow = [](auto value) { return static_cast<float>(value); };
                   return {narrow(box.x1), narrow(box.y1),          narrow(box.x2),
                           narrow(box.y2), narrow(candidate.score), narrow(candidate.label)};
                 });
  return detections;
}

}  // namespace

std::vector<Tensor> decode_detections_cpu(const DecodeDetectionsPlan& plan,
                                          const Context& context) {
  const TensorView& predictions = plan.predictions;
  std::vector<std::vector<Detection>> images(predictions.size(0));
  const auto scores_per_image = static_cast<double>(predictions.size(1) * predictions.size(2));
  parallel_tasks(context, plan.max_output > 0 ? std::ssize(images) : 0,
                 kNanosecondsPerScore * scores_per_image, [&](TaskQueue& queue) {
                   while (const auto image = queue.next()) {
                     check_interrupted(kName, context);
                     images[*image] = visit_real(predictions.dtype(), [&]<class T>() {
                       return decode_image<T>(plan, *image, context);
                     });
                   }
                 });

  std::vector<Tensor> results;
  results.reserve(images.size());
  for (const std::vector<Detection>& detections : images) {
    results.push_back(
        context.allocator->allocate_result({std::ssize(detections), 6}, DType::kFloat32, {}));
    std::copy(detections.begin(), detections.end(), results.back().data<Detection>());
  }
  return results;
}

}  // namespace foveal::ops
#endif
