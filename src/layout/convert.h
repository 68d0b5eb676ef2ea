#pragma once

#include <optional>

#include "core/scratch.h"
#include "core/visit_dtype.h"
#include "foveal/tensor.h"

namespace foveal::layout {

// copy_view between CPU views of any two float dtypes.
void copy_converted(const MutableTensorView& to, const TensorView& from, const Context& context);

// Where a kernel that computes in T writes a C-contiguous, aligned result of any float dtype.
template <class T>
class DenseResult {
 public:
  // Without a result, data() is null.
  DenseResult(const std::optional<MutableTensorView>& result, const Context& context)
      : result_(result), context_(context) {
    if (result && result->dtype() != kDType<T>) wide_ = {context, result->element_count()};
  }

  T* data() const {
    return !result_ ? nullptr : wide_.size() > 0 ? wide_.data() : result_->data<T>();
  }

  void finish() const {
    if (wide_.size() > 0) copy_converted(*result_, {wide_.data(), result_->shape()}, context_);
  }

 private:
  std::optional<MutableTensorView> result_;
  const Context& context_;
  Scratch<T> wide_;
};

}  // namespace foveal::layout
