#pragma once

// jpeglib.h uses size_t and FILE without including their headers.
#include <cstdio>
// clang-format off
#include <jpeglib.h>
// clang-format on
