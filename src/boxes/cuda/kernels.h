#pragma once

#include <algorithm>
#include <cstdint>

#include "boxes/box.h"
#include "cuda/kernel.h"

// Greedy suppression of sorted boxes, a chunk at a time, so that memory stays linear. For each
// chunk, FindRivals spreads all the overlap tests over the device, and Resolve, on one block, then
// decides which boxes are kept. The count of kept boxes never leaves the device.
namespace foveal::cuda {

inline constexpr int kWordBits = 32;
inline constexpr int kChunkWords = 64;
inline constexpr int kChunk = kChunkWords * kWordBits;

template <class T>
struct alignas(16) AlignedBox : boxes::Box<T> {};

template <class T>
struct BoxList {
  AlignedBox<T>* boxes;
  std::int64_t* classes;  // Null if all are of one class.

  FOVEAL_DEVICE std::int64_t class_of(std::int64_t i) const {
    return classes != nullptr ? classes[i] : 0;
  }
};

// A candidate's rivals are the better boxes of its own chunk that overlap it.
template <class T>
struct Suppression {
  // By rank, best first.
  BoxList<T> candidates;
  const std::uint32_t* indices;
  std::uint32_t* is_out;       // Below the score threshold, or suppressed from an earlier chunk.
  std::uint64_t* rival_words;  // Which of the candidate's words of `rivals` are not 0.
  std::uint32_t* rivals;       // [word][candidate of the current chunk]

  BoxList<T> kept;
  std::int64_t* kept_indices;
  std::int64_t* kept_count;

  std::int64_t max_output;
  T limit;
};

// A block tests kThreads candidates against one word's worth of boxes at a time: either one word of
// their own chunk, or every `slices`th word of the boxes kept so far.
template <class T>
struct FindRivals {
  static constexpr int kThreads = 256;
  struct Shared {
    AlignedBox<T> boxes[kWordBits];
    std::int64_t classes[kWordBits];
  };

  Suppression<T> state;
  std::int64_t start;
  int size;
  int groups;  // Of kThreads candidates.
  int words;
  int slices;

  FOVEAL_DEVICE void operator()(const Block& block, Shared& shared) const {
    const std::int64_t kept_count = *state.kept_count;
    if (kept_count >= state.max_output) return;
    const int first = static_cast<int>(block.index % groups) * kThreads;
    const int word = static_cast<int>(block.index / groups);
    if (word < words) {
      if (word * kWordBits < first + kThreads) search_chunk(block, shared, first, word);
    } else {
      search_kept(block, shared, first, word - words, kept_count);
    }
  }

 private:
  FOVEAL_DEVICE void search_chunk(const Block& block, Shared& shared, int first, int word) const {
    stage(block, shared, state.candidates, start + word * kWordBits, start + size);
    block.each_thread([&](int thread) {
      const int own = first + thread;
      if (own >= size) return;
      const std::uint32_t found = overlapping(shared, start + own, own - word * kWordBits);
      if (found == 0) return;
      state.rivals[word * kChunk + own] = found;
      atomic_or(state.rival_words + start + own, std::uint64_t{1} << word);
    });
  }

  FOVEAL_DEVICE void search_kept(const Block& block, Shared& shared, int first, int slice,
                                 std::int64_t kept_count) const {
    PerThread<bool, kThreads> is_done;
    block.each_thread([&](int thread) { is_done[thread] = first + thread >= size; });
    block.skip_barrier();
    for (std::int64_t from = slice * kWordBits; from < kept_count; from += slices * kWordBits) {
      stage(block, shared, state.kept, from, kept_count);
      const bool any_left = block.any_thread([&](int thread) {
        if (is_done[thread]) return false;
        const std::int64_t own = start + first + thread;
        is_done[thread] = overlapping(shared, own, kept_count - from) != 0;
        if (is_done[thread]) atomic_or(state.is_out + own, 1U);
        return !is_done[thread];
      });
      if (!any_left) return;
    }
  }

  FOVEAL_DEVICE static void stage(const Block& block, Shared& shared, const BoxList<T>& list,
                                  std::int64_t from, std::int64_t end) {
    block.each_thread([&](int thread) {
      if (thread >= kWordBits || from + thread >= end) return;
      shared.boxes[thread] = list.boxes[from + thread];
      shared.classes[thread] = list.class_of(from + thread);
    });
    block.barrier();
  }

  // A bit for each of the first `count` staged boxes that overlaps the candidate.
  FOVEAL_DEVICE std::uint32_t overlapping(const Shared& shared, std::int64_t candidate,
                                          std::int64_t count) const {
    const boxes::Box<T> own = state.candidates.boxes[candidate];
    const std::int64_t own_class = state.candidates.class_of(candidate);
    // Most pairs are apart, and their IoU of 0 needs no division unless the limit is negative.
    std::uint32_t near = 0;
    const int staged = static_cast<int>(std::clamp<std::int64_t>(count, 0, int{kWordBits}));
    for (int i = 0; i < staged; ++i) {
      const boxes::Box<T> other = shared.boxes[i];
      const bool apart =
          own.x2 <= other.x1 || other.x2 <= own.x1 || own.y2 <= other.y1 || other.y2 <= own.y1;
      if (!apart || state.limit < 0) near |= 1U << i;
    }
    std::uint32_t found = 0;
    for (; near != 0; near &= near - 1) {
      const int i = lowest_bit(near);
      if (shared.classes[i] == own_class && boxes::overlaps<T>(shared.boxes[i], own, state.limit))
        found |= 1U << i;
    }
    return found;
  }
};

// A candidate is dropped once a rival is kept, and kept once all its rivals are dropped. All of
// them apply this rule together, round after round, which takes as many rounds as the longest chain
// of rivals has links rather than one for each box.
template <class T>
struct Resolve {
  static constexpr int kThreads = 1024;
  static constexpr int kEach = kChunk / kThreads;
  struct Shared {
    std::uint32_t kept[kChunkWords];
    std::uint32_t dropped[kChunkWords];
  };

  Suppression<T> state;
  std::int64_t start;
  int size;

  FOVEAL_DEVICE void operator()(const Block& block, Shared& shared) const {
    const std::int64_t kept_before = *state.kept_count;
    if (kept_before >= state.max_output) return;
    PerThread<Candidate[kEach], kThreads> candidates;
    const auto for_own = [&](int thread, const auto& body) {
      FOVEAL_UNROLL
      for (int i = 0; i < kEach; ++i) {
        if (thread + i * kThreads < size) body(thread + i * kThreads, candidates[thread][i]);
      }
    };

    block.each_thread([&](int thread) {
      if (thread < kChunkWords) shared.kept[thread] = shared.dropped[thread] = 0;
      for_own(thread, [&](int own, Candidate& candidate) {
        candidate = {state.rival_words[start + own], 0,
                     state.is_out[start + own] != 0 ? kDropped : kOpen};
      });
    });
    block.barrier();
    for (bool any_open = true; any_open;) {
      block.each_thread([&](int thread) {
        for_own(thread, [&](int own, Candidate& candidate) { advance(shared, own, candidate); });
      });
      block.barrier();
      any_open = block.any_thread([&](int thread) {
        bool open = false;
        for_own(thread,
                [&](int own, Candidate& candidate) { open |= publish(shared, own, candidate); });
        return open;
      });
    }
    block.each_thread([&](int thread) {
      for_own(thread, [&](int own, Candidate& /*candidate*/) { append(shared, own, kept_before); });
    });
  }

 private:
  enum Verdict { kOpen, kKept, kDropped, kPublished };

  struct Candidate {
    std::uint64_t words;   // Of rivals that are not yet known to be dropped.
    std::uint32_t rivals;  // The lowest of those words, once it has been read.
    Verdict verdict;
  };

  FOVEAL_DEVICE void advance(const Shared& shared, int own, Candidate& candidate) const {
    if (candidate.verdict != kOpen) return;
    for (; candidate.words != 0; candidate.words &= candidate.words - 1) {
      const int word = lowest_bit(candidate.words);
      if (candidate.rivals == 0) candidate.rivals = state.rivals[word * kChunk + own];
      if ((candidate.rivals & shared.kept[word]) != 0) candidate.verdict = kDropped;
      candidate.rivals &= ~shared.dropped[word];
      if (candidate.rivals != 0) return;
    }
    candidate.verdict = kKept;
  }

  // Returns whether the candidate is still open.
  FOVEAL_DEVICE static bool publish(Shared& shared, int own, Candidate& candidate) {
    if (candidate.verdict == kKept || candidate.verdict == kDropped) {
      std::uint32_t* set = candidate.verdict == kKept ? shared.kept : shared.dropped;
      atomic_or(set + own / kWordBits, 1U << own % kWordBits);
      candidate.verdict = kPublished;
    }
    return candidate.verdict == kOpen;
  }

  FOVEAL_DEVICE void append(const Shared& shared, int own, std::int64_t kept_before) const {
    const std::uint32_t bit = 1U << own % kWordBits;
    const bool is_kept = (shared.kept[own / kWordBits] & bit) != 0;
    const bool is_last = own == size - 1;
    if (!is_kept && !is_last) return;
    int ahead = count_bits(shared.kept[own / kWordBits] & (bit - 1));
    for (int word = 0; word < own / kWordBits; ++word) ahead += count_bits(shared.kept[word]);
    const std::int64_t place = kept_before + ahead;
    if (is_last)
      *state.kept_count = std::min(place + (is_kept ? 1 : 0), std::int64_t{state.max_output});
    if (!is_kept || place >= state.max_output) return;
    state.kept_indices[place] = state.indices[start + own];
    state.kept.boxes[place] = state.candidates.boxes[start + own];
    if (state.kept.classes != nullptr)
      state.kept.classes[place] = state.candidates.classes[start + own];
  }
};

}  // namespace foveal::cuda
