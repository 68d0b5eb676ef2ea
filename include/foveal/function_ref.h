#pragma once

#include <memory>
#include <type_traits>
#include <utility>

namespace foveal {

template <class Signature>
class FunctionRef;

// Borrows a callable without allocating. It must not outlive the callable.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <class F>
  requires(!std::is_same_v<F, FunctionRef> && std::is_invocable_r_v<Result, const F&, Args...>)
      FunctionRef(const F& callable)
      : callable_(std::addressof(callable)), invoke_([](const void* f, Args... args) -> Result {
          return (*static_cast<const F*>(f))(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return invoke_(callable_, std::forward<Args>(args)...); }

 private:
  const void* callable_;
  Result (*invoke_)(const void*, Args...);
};

}  // namespace foveal
