#pragma once

// Clang does not compile a lambda for the target of the function around it. HWY_ATTR is expanded
// where this is used, so one definition serves every target.
#define FOVEAL_LAMBDA HWY_ATTR __attribute__((always_inline))
