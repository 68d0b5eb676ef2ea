#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "foveal/error.h"
#include "foveal/runtime.h"
#include "foveal/tensor.h"

namespace foveal::test {

// Calls `body` once on each SIMD target that this machine has.
template <class Body>
void on_each_simd_target(const Body& body) {
  const std::string before = build_info().simd;
  for (const std::string& target : simd_targets()) {
    SCOPED_TRACE(target);
    set_simd_target(target);
    body();
  }
  set_simd_target(before);
}

// The message of the Error with this code that `body` throws, or else what happened instead.
template <class Body>
std::string error_from(ErrorCode code, const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    return error.code() == code ? error.what() : "an error with another code";
  }
  return "no error";
}

// The elements of a contiguous tensor.
template <class T>
std::vector<T> values(const TensorView& tensor) {
  return {tensor.data<T>(), tensor.data<T>() + tensor.element_count()};
}

}  // namespace foveal::test
