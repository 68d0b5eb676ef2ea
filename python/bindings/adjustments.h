#pragma once

#include "arguments.h"
#include "foveal/ops/adjust.h"

namespace foveal::python {

// By the name of the Python function.
inline constexpr Choice<Adjustment> kAdjustments[] = {
    {"adjust_brightness", Adjustment::kBrightness},
    {"adjust_contrast", Adjustment::kContrast},
    {"adjust_saturation", Adjustment::kSaturation},
    {"adjust_sharpness", Adjustment::kSharpness},
    {"adjust_hue", Adjustment::kHue},
    {"posterize", Adjustment::kPosterize},
    {"solarize", Adjustment::kSolarize},
    {"to_grayscale", Adjustment::kGrayscale},
    {"autocontrast", Adjustment::kAutocontrast},
    {"equalize", Adjustment::kEqualize},
    {"invert", Adjustment::kInvert}};

}  // namespace foveal::python
