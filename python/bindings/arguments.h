#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "errors.h"
#include "foveal/registry.h"
#include "foveal/sampling.h"
#include "foveal/shape.h"

namespace foveal::python {

template <class Enum>
using Choice = std::pair<std::string_view, Enum>;

inline constexpr Choice<Layout> kLayouts[] = {{"channels_first", Layout::kChannelsFirst},
                                              {"channels_last", Layout::kChannelsLast}};
inline constexpr Choice<SampleMode> kSampleModes[] = {{"bilinear", SampleMode::kBilinear},
                                                      {"nearest", SampleMode::kNearest},
                                                      {"bicubic", SampleMode::kBicubic}};

// The parameters of one of the extension's functions.
struct Signature {
  std::string_view name;  // As errors give it.
  const Operator* op = nullptr;
  std::vector<std::string_view> parameters;
};

// The arguments of one call, by name, with errors that name the function and the argument.
class Arguments {
 public:
  Arguments(const Signature& signature, const nb::handle* values)
      : signature_(signature), values_(values) {}

  std::string_view op() const { return signature_.name; }
  Argument argument(std::string_view name) const { return {op(), name}; }

  // The argument as it came. It is a programming error if there is no such parameter.
  nb::handle operator[](std::string_view name) const;

  // Anything with __index__ that fits 64 bits.
  std::int64_t integer(std::string_view name) const { return integer(name, (*this)[name]); }
  double real(std::string_view name) const { return real(name, (*this)[name]); }
  bool flag(std::string_view name) const { return flag(name, (*this)[name]); }
  // A sequence or 1-D array of integers.
  std::vector<std::int64_t> integers(std::string_view name) const {
    return integers(name, (*this)[name]);
  }
  // The same, with at most kMaxRank of them.
  Shape shape(std::string_view name) const;
  // One integer for both axes, or (height, width).
  std::array<std::int64_t, 2> pair(std::string_view name) const;
  template <class Enum, std::size_t kCount>
  Enum choice(std::string_view name, const Choice<Enum> (&choices)[kCount]) const {
    return choice(name, (*this)[name], choices);
  }

  std::optional<std::int64_t> optional_integer(std::string_view name) const {
    const nb::handle value = (*this)[name];
    return value.is_none() ? std::nullopt : std::optional(integer(name, value));
  }
  std::optional<double> optional_real(std::string_view name) const {
    const nb::handle value = (*this)[name];
    return value.is_none() ? std::nullopt : std::optional(real(name, value));
  }
  template <class Enum, std::size_t kCount>
  std::optional<Enum> optional_choice(std::string_view name,
                                      const Choice<Enum> (&choices)[kCount]) const {
    const nb::handle value = (*this)[name];
    return value.is_none() ? std::nullopt : std::optional(choice(name, value, choices));
  }

  // The same for a value that is part of an argument, or stands in for one.
  std::int64_t integer(std::string_view name, nb::handle value) const;
  double real(std::string_view name, nb::handle value) const;
  bool flag(std::string_view name, nb::handle value) const;
  std::vector<std::int64_t> integers(std::string_view name, nb::handle value) const;
  template <class Enum, std::size_t kCount>
  Enum choice(std::string_view name, nb::handle value,
              const Choice<Enum> (&choices)[kCount]) const {
    std::string_view names[kCount];
    for (std::size_t i = 0; i < kCount; ++i) names[i] = choices[i].first;
    return choices[choice_index(name, value, names)].second;
  }

 protected:
  const Signature& signature() const { return signature_; }
  // Null if there is no such parameter.
  nb::handle find(std::string_view name) const;

 private:
  std::size_t choice_index(std::string_view name, nb::handle value,
                           std::span<const std::string_view> names) const;

  const Signature& signature_;
  const nb::handle* values_;
};

}  // namespace foveal::python
