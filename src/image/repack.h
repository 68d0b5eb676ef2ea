#pragma once

#include <cstdint>

// Rows of `count` pixels whose bytes are grey (a step of 1), RGB (3), or RGB and a spare (4).
// Nothing outside the rows is touched, and they do not overlap.
namespace foveal::image {

// Grey is repeated, and colour never becomes grey. A spare byte that is new gets `spare`.
void repack(const std::uint8_t* from, int from_step, std::uint8_t* to, int to_step,
            std::int64_t count, std::uint8_t spare = 255);

// Each sample divided by 255, into a row of each of 1 or 3 planes, `plane_stride` floats apart.
void unit_planes(const std::uint8_t* from, int from_step, float* to, std::int64_t plane_stride,
                 int planes, std::int64_t count);

}  // namespace foveal::image
