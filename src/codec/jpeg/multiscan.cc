#include "codec/jpeg/multiscan.h"

#include <algorithm>
#include <bit>

namespace foveal::codec::jpeg {

MultiscanSource::MultiscanSource(const Coding& coding, const McuWindow& window, std::string_view op,
                                 const Context& context)
    : frame_(coding.frame),
      window_(window),
      poller_(op, context),
      nonzero_(context, frame_.mcu_columns() * frame_.mcu_blocks()),
      groups_(context, divide_up(window.width(), kGroupMcus) * frame_.group_size()),
      given_(window.width()) {
  std::ranges::fill(groups_, 0);
  scans_.reserve(coding.scans.size());
  for (const Scan& scan : coding.scans) scans_.emplace_back(coding, scan, context);
}

void MultiscanSource::read_row() {
  poller_.before_work(20.0 * static_cast<double>(nonzero_.size() * std::ssize(scans_)));
  std::ranges::fill(nonzero_, 0);
  const bool is_wanted = next_row_ >= window_.top && next_row_ < window_.bottom;
  McuRow row{};
  for (int component = 0, block = 0; component < frame_.components; ++component) {
    const int across = component == 0 ? frame_.horizontal : 1;
    for (int line = 0; line < (component == 0 ? frame_.vertical : 1); ++line, block += across) {
      row[component][line] = {
          .nonzero = nonzero_.data() + block * frame_.mcu_columns(),
          .window_begin = is_wanted ? static_cast<int>(window_.left) * across : 0,
          .window_end = is_wanted ? static_cast<int>(window_.right) * across : 0,
          .coefficients = groups_.data() + frame_.lane_of(block, 0),
          .group_shift = std::countr_zero(static_cast<unsigned>(kGroupMcus * across)),
          .group_lanes = frame_.group_lanes()};
    }
  }
  for (ScanReader& scan : scans_) scan.read_row(row);
  ++next_row_;
}

CoefficientSource::Group MultiscanSource::next_group() {
  if (given_ == window_.width()) {
    do {
      read_row();
    } while (next_row_ <= window_.top);
    given_ = 0;
  }
  const Group group{groups_.data() + given_ / kGroupMcus * frame_.group_size(),
                    static_cast<int>(std::min<std::int64_t>(kGroupMcus, window_.width() - given_))};
  given_ += group.mcus;
  return group;
}

Remainder MultiscanSource::finish() {
  window_.bottom = 0;
  while (next_row_ < frame_.mcu_rows()) read_row();
  Remainder worst = Remainder::kNothing;
  for (ScanReader& scan : scans_) worst = std::max(worst, scan.finish());
  return worst;
}

}  // namespace foveal::codec::jpeg
