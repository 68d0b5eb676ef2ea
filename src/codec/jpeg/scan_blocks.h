#pragma once

#include "codec/jpeg/scan_reader.h"

namespace foveal::codec::jpeg {

// Decodes the units [begin, end) of a row, among which there is no restart. They are MCUs, or the
// blocks of one line if the scan has one component.
void read_blocks(ScanReader::State& state, const McuRow& row, int line, int begin, int end);

}  // namespace foveal::codec::jpeg
