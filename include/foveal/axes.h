#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <span>

namespace foveal {

inline constexpr int kMaxRank = 16;

namespace detail {
[[noreturn]] void throw_rank_too_high(std::size_t rank);
}

// One value per axis, held inline so that shapes never allocate. Growing past kMaxRank throws.
template <class T>
class Axes {
 public:
  using value_type = T;

  Axes() = default;
  Axes(std::initializer_list<T> values) : Axes(std::span<const T>(values.begin(), values.size())) {}
  explicit Axes(std::span<const T> values) {
    resize(values.size());
    std::copy(values.begin(), values.end(), begin());
  }

  static Axes filled(int size, const T& value) {
    Axes axes;
    axes.resize(static_cast<std::size_t>(size));
    std::fill(axes.begin(), axes.end(), value);
    return axes;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }

  T* data() { return values_.data(); }
  const T* data() const { return values_.data(); }
  T* begin() { return data(); }
  const T* begin() const { return data(); }
  T* end() { return data() + size_; }
  const T* end() const { return data() + size_; }
  T& operator[](int axis) { return data()[axis]; }
  const T& operator[](int axis) const { return data()[axis]; }
  T& back() { return data()[size_ - 1]; }
  const T& back() const { return data()[size_ - 1]; }

  void push_back(const T& value) {
    resize(static_cast<std::size_t>(size_) + 1);
    back() = value;
  }
  void pop_back() { --size_; }

  friend bool operator==(const Axes& a, const Axes& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  void resize(std::size_t size) {
    if (size > kMaxRank) detail::throw_rank_too_high(size);
    size_ = static_cast<int>(size);
  }

  std::array<T, kMaxRank> values_{};
  int size_ = 0;
};

}  // namespace foveal
