#pragma once

// jpeglib.h uses size_t and FILE without including their headers.
#include <cstdio>
// clang-format off
#include <jpeglib.h>
// clang-format on

static_assert(LIBJPEG_TURBO_VERSION_NUMBER >= 2'001'000, "foveal needs libjpeg-turbo 2.1 or later");
