#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "codec/jpeg/file.h"
#include "codec/jpeg/frame.h"
#include "codec/jpeg/huffman.h"

namespace foveal::codec::jpeg {

// In zig-zag order.
using QuantizationTable = std::array<std::uint16_t, kBlockSize>;

// A scan's header (B.2.3), with the tables that are in force for it.
struct Scan {
  struct Component {
    int index = 0;  // In the frame.
    // Into Coding::codes. A scan that does not use one has -1.
    int dc_code = -1;
    int ac_code = -1;
  };

  std::array<Component, kMaxComponents> components;
  int component_count = 0;
  // Ss to Se, and Al: the coefficients that it codes, down to which bit.
  int first = 0;
  int last = 0;
  int low_bit = 0;
  // Whether it adds that one bit to coefficients from earlier scans.
  bool refines = false;
  int restart_interval = 0;
  // Up to the first marker that is not a restart.
  std::span<const std::uint8_t> data;
};

// How a file's image is coded. Its scans give every bit of every coefficient once, in order.
struct Coding {
  Frame frame;
  bool progressive = false;
  std::array<QuantizationTable, kMaxComponents> quantization{};
  std::vector<HuffmanCode> codes;
  std::vector<Scan> scans;
};

// Nothing if the file is not of a kind for our own decoder, or if its segments are irregular.
std::optional<Coding> read_coding(const JpegFile& file);

}  // namespace foveal::codec::jpeg
