#pragma once

#include <string_view>

#include "ops/roi_align/plan.h"

// With only a few samples in a whole RoI, and no channels to put in vectors, tables of taps cost
// more than they save. Such calls go sample by sample.
namespace foveal {

bool suits_few_samples(const RoiAlignPlan& plan);
void align_few_samples(std::string_view op, const RoiAlignPlan& plan, const Context& context);

bool suits_few_samples(const RoiAlignBackwardPlan& plan);
// It adds to the gradient.
void spread_few_samples(std::string_view op, const RoiAlignBackwardPlan& plan,
                        const Context& context);

}  // namespace foveal
