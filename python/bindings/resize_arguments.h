#pragma once

#include <cstdint>
#include <utility>

#include "arguments.h"
#include "foveal/ops/resize.h"

// The arguments that resize and load_batch share.
namespace foveal::python {

inline constexpr Choice<ResizeMode> kResizeModes[] = {
    {"nearest", ResizeMode::kNearest}, {"bilinear", ResizeMode::kBilinear},
    {"bicubic", ResizeMode::kBicubic}, {"lanczos", ResizeMode::kLanczos},
    {"box", ResizeMode::kBox},         {"hamming", ResizeMode::kHamming}};

inline constexpr Choice<PassOrder> kPassOrders[] = {
    {"horizontal_first", PassOrder::kHorizontalFirst},
    {"pillow_12", PassOrder::kPillow12},
    {"pillow_13", PassOrder::kPillow13}};

// "size", as (height, width).
std::pair<std::int64_t, std::int64_t> read_image_size(const Arguments& arguments);

// "pass_order", where None means the order of the Pillow that is installed.
PassOrder read_pass_order(const Arguments& arguments);

}  // namespace foveal::python
