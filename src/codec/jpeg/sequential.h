#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "codec/jpeg/coding.h"
#include "codec/jpeg/token_values.h"
#include "codec/jpeg/tokenizer.h"
#include "core/scratch.h"

namespace foveal::codec::jpeg {

// Walks through the MCUs of a file's one sequential scan (E.2.3 to E.2.5). MCUs are numbered from
// left to right and from the top down.
class McuReader {
 public:
  // The arguments must outlive it.
  McuReader(const Coding& coding, Tokenizer& tokenizer);

  const Frame& frame() const { return coding_->frame; }

  // Does nothing if it is there already, or beyond.
  void skip_to(std::int64_t mcu);
  // Stores the next MCUs in a group, from its MCU `first` on.
  void read(int count, int first, std::int16_t* group);

  // A reader for the MCUs from here to `end`, which shares nothing that changes with this one. This
  // one goes on to `next`, which is at most `end`.
  McuReader split_off(std::int64_t next, std::int64_t end);

  // Skips the MCUs that are left.
  Remainder finish();

 private:
  struct Place {
    std::size_t chunk = 0;
    std::size_t run = 0;
    int token = 0;  // From the run's beginning.
    std::int64_t mcu = 0;
    std::int64_t next_restart = 0;
    DcPredictions predictions{};
  };

  template <class Take>
  int take_mcus(std::int64_t most, const Take& take);
  Break settle();
  void next_run();
  void drop_passed_chunks();

  const Coding* coding_;
  Tokenizer* tokenizer_;
  std::vector<std::shared_ptr<const TokenChunk>> chunks_;
  bool keeps_chunks_ = false;
  Place place_;
};

class SequentialSource final : public CoefficientSource {
 public:
  // `reader` must outlive it, and has not passed the window's first MCU.
  SequentialSource(McuReader& reader, const McuWindow& window, const Context& context);

  Group next_group() override;

 private:
  McuReader& reader_;
  McuWindow window_;
  std::int64_t row_;
  std::int64_t column_;
  Scratch<std::int16_t> group_;
};

}  // namespace foveal::codec::jpeg
