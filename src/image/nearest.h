#pragma once

#include "image/transform.h"

namespace foveal::image {

// apply_transform for the nearest pixel under an affine map, which Pillow steps through by
// addition.
void pick_nearest(const Pixels& from, const Transform& transform, const MutablePixels& to,
                  const Context& context);

}  // namespace foveal::image
