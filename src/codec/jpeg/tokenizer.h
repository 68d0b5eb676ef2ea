#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "codec/jpeg/coding.h"
#include "codec/jpeg/scan_bytes.h"
#include "codec/jpeg/token_streams.h"
#include "core/parallel.h"
#include "core/scratch.h"

namespace foveal::codec::jpeg {

// The tokens of a stretch of a scan.
struct TokenChunk {
  struct Run {
    int begin;
    int end;
    Break then;
  };

  Scratch<TokenBuffer> buffer;
  // The bits at which it starts and at which its window ends, counted like ScanBytes::start.
  std::int64_t start = 0;
  std::int64_t window_end = 0;
  // In the scan's order. There is at least one.
  std::vector<Run> runs;
};

// Cuts a sequential scan into tokens, a chunk at a time.
//
// It splits a chunk's bytes into parts, and starts a stream on each as if an MCU began there. That
// is almost always wrong, but Huffman codes fall into step by themselves. Each stream runs on into
// the next part, and once it has the position and the state that the part's own stream had, that
// stream is known to be right from there on. Where two never meet, the first does the work of both.
class Tokenizer {
 public:
  // The arguments must outlive it.
  Tokenizer(const Coding& coding, std::string_view op, const Context& context);

  // Do not ask for more after a run that ends in kEnd or kInvalid.
  std::shared_ptr<const TokenChunk> next_chunk();

  Remainder remainder_after(std::int64_t end) { return bytes_.remainder_after(end); }

 private:
  const Context& context_;
  Poller poller_;
  std::unique_ptr<const TokenTables> tables_;
  ScanBytes bytes_;
  // How many bytes a stream usually takes to fall into step.
  int overlap_;
  int chunks_alone_ = 0;
  int position_ = 0;
  std::uint32_t state_ = 0;
};

}  // namespace foveal::codec::jpeg
