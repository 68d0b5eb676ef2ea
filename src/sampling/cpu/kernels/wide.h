#pragma once

#include <cstdint>

#include "sampling/cpu/kernels/kernels.h"

// The commonest forward kernels again, for AVX-512. Masks stand for the taps outside the image, so
// they need a fill of 0, and their windows take few stores. The results are those of kernels.h.
namespace foveal::sampling {

inline constexpr int kWideLanes = 16;

struct WideWindows {
  // A patch is two vectors wide, and one row taller than a window.
  static constexpr int kPatchWidth = 2 * kWideLanes;

  enum class Kind : std::uint8_t {
    kPatch,     // All the taps lie in one patch, from which permutations pick them.
    kInterior,  // All of them lie inside the image.
    kEdge,
    kNone,
  };

  struct Vector {
    Kind kind;
    std::uint16_t lanes;         // Those before the run's end.
    std::uint16_t lower;         // Of a patch: those whose window starts in its second row.
    std::int32_t patch;          // Its offset.
    std::uint16_t inside[3][2];  // Of an edge: for each axis and tap.
  };

  // That of the nearest window which can be read, or in a patch its column.
  alignas(64) std::int32_t offset[kRunPixels];
  // The first taps. Whole vectors may be written from any pixel.
  std::int32_t first[3][kRunPixels + kWideLanes];
  float fraction[3][kRunPixels + kWideLanes];
  Vector vectors[kRunPixels / kWideLanes];
  int count;
  int patches;
  Reach reach;  // Unless patches were looked for.
  // With four taps only patches are blended. These pixels are left to the kernels of kernels.h.
  Reach declined;
  // The coordinates of a later run, which the blending fetches a line of each axis at a time, and
  // the bytes between those lines and from one vector's to the next.
  const void* later;
  std::ptrdiff_t later_apart, later_step;
};

// With `finds_patches`, the lattice is 2-D and has dense rows.
using WideLocate = void (*)(const Source&, const Lattice&, std::int64_t begin, int count,
                            bool finds_patches, WideWindows&);
using WideBlend = void (*)(const WideWindows&, const Lattice&, const Transfer&);

// Each of these is null on other targets, and for what it does not take.

// Grids and flows of float32, and affine maps with two taps.
WideLocate wide_locate_kernel(const Sampler& sampler, const Lattice& lattice, bool in_float64);
// From planes of floats with dense rows to such planes. It takes patches.
WideBlend wide_planes_kernel(int taps, int dims);
// From 2-D pixels of kWideLanes floats, as a packed copy has them, to planes, with two taps.
WideBlend wide_unpacking_kernel();
// Between 2-D images of 3 or 4 interleaved bytes, with two taps. It takes patches, and needs an
// overread of 1.
WideBlend wide_bytes_kernel(std::int64_t channels);

}  // namespace foveal::sampling
