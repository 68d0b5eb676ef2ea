#include "boxes/cuda/nms.h"

#include <algorithm>

#include "boxes/cuda/kernels.h"
#include "core/real.h"
#include "cuda/sort.h"
#include "cuda/workspace.h"
#include "layout/copy.h"

namespace foveal::cuda {
namespace {

// Enough blocks against the kept boxes to fill the largest cards.
constexpr std::int64_t kMaxSlices = 128;

template <class Score>
struct MakeKeys {
  const Score* scores;
  std::int64_t stride;
  KeyedIndices<boxes::ScoreKey<RealOf<Score>>> unsorted;

  FOVEAL_DEVICE void operator()(std::int64_t i) const {
    unsorted.keys[i] = boxes::score_key(static_cast<RealOf<Score>>(scores[i * stride]));
    unsorted.indices[i] = static_cast<std::uint32_t>(i);
  }
};

struct Classes {
  const void* ids = nullptr;
  std::int64_t stride = 0;
  bool is_wide = false;

  FOVEAL_DEVICE std::int64_t operator[](std::int64_t i) const {
    return is_wide ? static_cast<const std::int64_t*>(ids)[i * stride]
                   : static_cast<const std::int32_t*>(ids)[i * stride];
  }
};

// Lists the candidates by rank, and resets the rest of the state.
template <class Stored, class Key>
struct GatherCandidates {
  using T = RealOf<Stored>;

  Suppression<T> state;
  const Stored* boxes;
  std::int64_t box_stride, corner_stride;
  Classes classes;
  const Key* keys;
  bool has_threshold;
  Key threshold;

  FOVEAL_DEVICE void operator()(std::int64_t rank) const {
    const std::int64_t index = state.indices[rank];
    const auto corner = [&](int k) {
      return static_cast<T>(boxes[index * box_stride + k * corner_stride]);
    };
    state.candidates.boxes[rank] = {{corner(0), corner(1), corner(2), corner(3)}};
    if (classes.ids != nullptr) state.candidates.classes[rank] = classes[index];
    const bool is_nan = keys[rank] == 0;
    state.is_out[rank] = has_threshold && (is_nan || keys[rank] >= threshold) ? 1 : 0;
    state.rival_words[rank] = 0;
    if (rank == 0) *state.kept_count = 0;
  }
};

template <class T>
void suppress_chunks(const Stream& stream, const Suppression<T>& state, std::int64_t count) {
  for (std::int64_t start = 0; start < count; start += kChunk) {
    const auto size = static_cast<int>(std::min<std::int64_t>(count - start, kChunk));
    const auto groups = static_cast<int>(divide_up(size, FindRivals<T>::kThreads));
    const auto words = static_cast<int>(divide_up(size, kWordBits));
    const auto slices = static_cast<int>(
        std::min(divide_up(std::min(start, state.max_output), kWordBits), kMaxSlices));
    launch(stream, groups * (words + slices),
           FindRivals<T>{state, start, size, groups, words, slices});
    launch(stream, 1, Resolve<T>{state, start, size});
  }
}

template <class Stored, class ScoreReal>
void suppress(const Stream& stream, const boxes::NmsPlan& plan, std::int64_t* kept_count,
              const Context& context) {
  using T = RealOf<Stored>;
  using Key = boxes::ScoreKey<ScoreReal>;
  const std::int64_t count = plan.boxes.size(0);
  Suppression<T> state{.kept_indices = plan.kept,
                       .kept_count = kept_count,
                       .max_output = plan.max_output,
                       .limit = boxes::iou_limit<T>(plan.iou_threshold)};
  KeyedIndices<Key> unsorted{};
  KeyedIndices<Key> sorted{};
  const auto memory = allocate_workspace(stream, context, [&](Workspace& workspace) {
    for (KeyedIndices<Key>* list : {&unsorted, &sorted}) {
      workspace.place(list->keys, count);
      workspace.place(list->indices, count);
    }
    workspace.place(state.candidates.boxes, count);
    workspace.place(state.is_out, count);
    workspace.place(state.rival_words, count);
    workspace.place(state.rivals,
                    std::min<std::int64_t>(divide_up(count, kWordBits), kChunkWords) * kChunk);
    workspace.place(state.kept.boxes, plan.max_output);
    if (!plan.classes) return;
    workspace.place(state.candidates.classes, count);
    workspace.place(state.kept.classes, plan.max_output);
  });
  state.indices = sorted.indices;

  const AlignedView scores(plan.scores, context);
  visit_float_dtype(scores.dtype(), [&]<class Score>() {
    if constexpr (std::is_same_v<RealOf<Score>, ScoreReal>) {
      launch_for_each(stream, count,
                      MakeKeys<Score>{scores.data<Score>(), scores.stride(0), unsorted});
    }
  });
  sort_by_key(stream, sorted, unsorted, static_cast<int>(count), context);

  const AlignedView boxes(plan.boxes, context);
  std::optional<AlignedView> ids;
  Classes classes;
  if (plan.classes) {
    ids.emplace(*plan.classes, context);
    classes = {ids->data(), ids->stride(0), ids->dtype() == DType::kInt64};
  }
  launch_for_each(stream, count,
                  GatherCandidates<Stored, Key>{
                      state, boxes.data<Stored>(), boxes.stride(0), boxes.stride(1), classes,
                      sorted.keys, plan.score_threshold.has_value(),
                      boxes::score_key(static_cast<ScoreReal>(plan.score_threshold.value_or(0)))});
  suppress_chunks(stream, state, count);
}

}  // namespace

void queue_nms(const Stream& stream, const boxes::NmsPlan& plan, std::int64_t* kept_count,
               const Context& context) {
  visit_float_dtype(plan.boxes.dtype(), [&]<class Stored>() {
    visit_real(plan.scores.dtype(), [&]<class ScoreReal>() {
      suppress<Stored, ScoreReal>(stream, plan, kept_count, context);
    });
  });
}

}  // namespace foveal::cuda

namespace foveal::boxes {

std::int64_t nms_cuda(const NmsPlan& plan, const Context& context) {
  const cuda::Stream stream(plan.op, plan.boxes.device(), context);
  const Scratch<std::int64_t> on_device(context, 1, stream.device());
  cuda::queue_nms(stream, plan, on_device.data(), context);
  std::int64_t count = 0;
  stream.download(&count, on_device.data(), sizeof(count));
  return count;
}

}  // namespace foveal::boxes
