#pragma once

#include <array>
#include <cstdint>

#include "codec/jpeg/frame.h"
#include "codec/jpeg/token_streams.h"

// From tokens to coefficients (F.2.2.1 and F.2.2.2), a vector of them at a time.
namespace foveal::codec::jpeg {

// Each component's last DC coefficient. They wrap, as libjpeg-turbo's coefficients do.
using DcPredictions = std::array<std::int16_t, kMaxComponents>;

struct TokenRange {
  const TokenBuffer* buffer;
  int begin;
  int end;
};

// Both take tokens from the front of the range until it is empty or `mcus` MCUs have ended, and
// return how many have. The range may start and end inside an MCU.

// Stores the coefficients of the group's MCUs from `first_mcu` on, with differences for their DC.
// It may write to one element after the group.
int store_coefficients(const Frame& frame, TokenRange& range, int mcus, int first_mcu,
                       std::int16_t* group);

// Only adds up the DC differences. `mcus` is less than 2^14.
int skip_coefficients(const Frame& frame, TokenRange& range, int mcus, DcPredictions& predictions);

}  // namespace foveal::codec::jpeg
