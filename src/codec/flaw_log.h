#pragma once

#include <string>

#include "codec/decoder.h"
#include "codec/source_name.h"

namespace foveal::codec {

// Judges what a decoder finds wrong with a file: it throws, or keeps the first message of each
// kind. A `problem` reads like "is truncated".
class FlawLog {
 public:
  FlawLog(const SourceName& name, const DecodeLimits& limits) : name_(name), limits_(limits) {}

  // Pixels are missing or wrong.
  void damage(const std::string& problem) {
    if (!limits_.allow_truncated) {
      name_.fail_decode(problem, " (allow_truncated decodes what is there)");
    }
    if (!flaws_.truncated) flaws_ = {.truncated = name_.describe(problem)};
  }

  // Pixels may be wrong.
  void suspicion(const std::string& sign) {
    if (limits_.strict) name_.fail_decode("may be damaged: ", sign);
    if (!flaws_.truncated && !flaws_.suspect)
      flaws_.suspect = name_.describe("may be damaged: ", sign);
  }

  // The file breaks a rule, at no cost to its pixels.
  void irregularity(const std::string& sign) const {
    if (limits_.strict) name_.fail_decode("is irregular: ", sign);
  }

  bool has_damage() const { return flaws_.truncated.has_value(); }
  const Flaws& flaws() const { return flaws_; }

 private:
  SourceName name_;
  DecodeLimits limits_;
  Flaws flaws_;
};

}  // namespace foveal::codec
