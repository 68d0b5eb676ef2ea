#include <array>
#include <vector>

#include "core/parallel.h"
#include "detection/dense_array.h"
#include "detection/select.h"
#include "ops/decode_detections/plan.h"
#include "simd/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ops/decode_detections/cpu.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace foveal::HWY_NAMESPACE {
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
}  // namespace foveal::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace foveal {
namespace {

constexpr std::string_view kName = "decode_detections";
// Their best scores and classes stay in the first-level cache.
constexpr std::int64_t kAnchorsPerTile = 1024;
constexpr double kNanosecondsPerScore = 0.1;

// x1, y1, x2, y2, score and class.
using Detection = std::array<float, 6>;

// One image's predictions.
template <class T>
struct Head {
  const T* data;
  std::int64_t classes;
  std::int64_t anchors;

  const T* scores(std::int64_t label) const { return data + (4 + label) * anchors; }
  Box<T> box(std::int64_t anchor) const {
    return Box<T>::from_center(data[anchor], data[anchors + anchor], data[2 * anchors + anchor],
                               data[3 * anchors + anchor]);
  }
};

// In the order of their anchors, and then of their classes.
template <class T>
struct Candidates {
  Scratch<Box<T>> boxes;
  Scratch<T> scores;
  Scratch<std::int64_t> classes;

  Candidates(const Context& context, std::int64_t count)
      : boxes(context, count), scores(context, count), classes(context, count) {}

  void set(std::int64_t index, const Box<T>& box, T score, std::int64_t label) const {
    boxes[index] = box;
    scores[index] = score;
    classes[index] = label;
  }
};

template <class T>
Candidates<T> best_class_candidates(const Head<T>& head, T threshold, const Context& context) {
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
  const Scratch<Rank> room(context, head.anchors);
  const std::span<Rank> passed = find_above<T>(best.span(), threshold, room.data());
  Candidates<T> candidates(context, std::ssize(passed));
  for (std::int64_t i = 0; i < std::ssize(passed); ++i) {
    const std::uint32_t anchor = index_of(passed[i]);
    candidates.set(i, head.box(anchor), best[anchor], labels[anchor]);
  }
  return candidates;
}

template <class T>
Candidates<T> every_class_candidates(const Head<T>& head, T threshold, const Context& context) {
  const Scratch<Rank> room(context, head.anchors);
  std::vector<Rank> pairs;  // The anchor as the key, and the class as the index.
  for (std::int64_t label = 0; label < head.classes; ++label) {
    const std::span<const T> scores(head.scores(label), head.anchors);
    for (const Rank anchor : find_above(scores, threshold, room.data())) {
      pairs.push_back(make_rank(index_of(anchor), label));
    }
  }
  sort_ranks(pairs, context);
  Candidates<T> candidates(context, std::ssize(pairs));
  for (std::int64_t i = 0; i < std::ssize(pairs); ++i) {
    const std::uint32_t anchor = key_of(pairs[i]);
    const std::uint32_t label = index_of(pairs[i]);
    candidates.set(i, head.box(anchor), head.scores(label)[anchor], label);
  }
  return candidates;
}

template <class T>
std::vector<Detection> decode_image(const DecodeDetectionsPlan& plan, std::int64_t image,
                                    const Context& context) {
  const DenseArray<T> values(subview(plan.predictions, image), context);
  const Head<T> head{values.data(), plan.predictions.size(1) - 4, plan.predictions.size(2)};
  const auto threshold = static_cast<T>(plan.score_threshold);
  const Candidates<T> candidates = plan.multi_label
                                       ? every_class_candidates(head, threshold, context)
                                       : best_class_candidates(head, threshold, context);

  const Scratch<Rank> room(context, candidates.scores.size());
  const Selection<T> selection{kName, candidates.boxes.data(),
                               plan.class_agnostic ? nullptr : candidates.classes.data(),
                               plan.iou_threshold, plan.max_output};
  const std::span<Rank> kept = select_boxes(
      selection, rank_scores<T>(candidates.scores.span(), {}, room.data(), context), context);

  std::vector<Detection> detections(kept.size());
  std::transform(kept.begin(), kept.end(), detections.begin(), [&](Rank rank) -> Detection {
    const std::uint32_t i = index_of(rank);
    const Box<T>& box = candidates.boxes[i];
    const auto narrow = [](auto value) { return static_cast<float>(value); };
    return {narrow(box.x1),
            narrow(box.y1),
            narrow(box.x2),
            narrow(box.y2),
            narrow(candidates.scores[i]),
            narrow(candidates.classes[i])};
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

}  // namespace foveal
#endif
