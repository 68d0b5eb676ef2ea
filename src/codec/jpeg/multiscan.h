#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "codec/jpeg/coding.h"
#include "codec/jpeg/scan_reader.h"
#include "core/parallel.h"
#include "core/scratch.h"

namespace foveal::codec::jpeg {

// The coefficients of a file of several scans, as progressive ones are. All the scans advance
// together, so it holds one row of MCUs, in the cache, where libjpeg holds the whole image.
class MultiscanSource final : public CoefficientSource {
 public:
  // The arguments must outlive it, but for the window.
  MultiscanSource(const Coding& coding, const McuWindow& window, std::string_view op,
                  const Context& context);

  Group next_group() override;

  // Skips the rows that are left, and returns the worst of the scans' remainders.
  Remainder finish();

 private:
  void read_row();

  const Frame& frame_;
  McuWindow window_;
  Poller poller_;
  std::vector<ScanReader> scans_;
  Scratch<std::uint64_t> nonzero_;
  Scratch<std::int16_t> groups_;
  std::int64_t next_row_ = 0;
  // The MCUs of the row's window that have been given out.
  std::int64_t given_;
};

}  // namespace foveal::codec::jpeg
