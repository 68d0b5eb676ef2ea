#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "errors.h"
#include "foveal/shape.h"

namespace foveal::python {

template <class Enum>
using Choice = std::pair<std::string_view, Enum>;

inline constexpr Choice<Layout> kLayouts[] = {{"channels_first", Layout::kChannelsFirst},
                                              {"channels_last", Layout::kChannelsLast}};

// Reads the arguments of one operator that are not arrays, with errors that name both.
class Arguments {
 public:
  explicit Arguments(std::string_view op) : op_(op) {}

  std::string_view op() const { return op_; }
  Argument argument(std::string_view name) const { return {op_, name}; }

  // Anything with __index__ that fits 64 bits.
  std::int64_t integer(std::string_view name, nb::handle value) const;
  double real(std::string_view name, nb::handle value) const;
  bool flag(std::string_view name, nb::handle value) const;
  // A sequence or 1-D array of integers.
  std::vector<std::int64_t> integers(std::string_view name, nb::handle value) const;

  std::optional<std::int64_t> optional_integer(std::string_view name, nb::handle value) const {
    return value.is_none() ? std::nullopt : std::optional(integer(name, value));
  }
  std::optional<double> optional_real(std::string_view name, nb::handle value) const {
    return value.is_none() ? std::nullopt : std::optional(real(name, value));
  }

  template <class Enum, std::size_t kCount>
  Enum choice(std::string_view name, nb::handle value,
              const Choice<Enum> (&choices)[kCount]) const {
    std::string_view names[kCount];
    for (std::size_t i = 0; i < kCount; ++i) names[i] = choices[i].first;
    return choices[choice_index(name, value, names)].second;
  }
  template <class Enum, std::size_t kCount>
  std::optional<Enum> optional_choice(std::string_view name, nb::handle value,
                                      const Choice<Enum> (&choices)[kCount]) const {
    return value.is_none() ? std::nullopt : std::optional(choice(name, value, choices));
  }

 private:
  std::size_t choice_index(std::string_view name, nb::handle value,
                           std::span<const std::string_view> names) const;

  std::string_view op_;
};

}  // namespace foveal::python
