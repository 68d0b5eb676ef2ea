#include "define.h"

#include <array>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#ifdef __GLIBCXX__
#include <cxxabi.h>
#endif

namespace foveal::python {
namespace {

constexpr std::size_t kMaxParameters = 24;

struct Definition {
  Signature signature;
  Call::Mode mode;
  Body body;

  nb::object operator()(const nb::handle* values) const {
    try {
      Call call(signature, values, mode);
      return body(call);
#ifdef __GLIBCXX__
    } catch (const abi::__forced_unwind&) {  // From Python code that the body called; see gil.h.
      sleep_until_exit();
#endif
    } catch (...) {
      throw;
    }
  }
};

template <std::size_t>
using Handle = nb::handle;

template <std::size_t... kIndex>
void add_function(nb::module_& scope, const char* name,
                  std::shared_ptr<const Definition> definition,
                  std::index_sequence<kIndex...> /*parameters*/) {
  const std::vector<std::string> names(definition->signature.parameters.begin(),
                                       definition->signature.parameters.end());
  scope.def(
      name,
      [definition = std::move(definition)](Handle<kIndex>... arguments) {
        const std::array<nb::handle, sizeof...(kIndex)> values{arguments...};
        return (*definition)(values.data());
      },
      nb::arg(names[kIndex].c_str()).none()...);
}

// nanobind needs the number of parameters at compile time.
template <std::size_t kCount = 1>
void define(nb::module_ scope, const char* name, const Definition& definition) {
  if constexpr (kCount > kMaxParameters) {
    throw std::logic_error(std::string(name) + " has no parameters, or too many");
  } else if (definition.signature.parameters.size() == kCount) {
    add_function(scope, name, std::make_shared<Definition>(definition),
                 std::make_index_sequence<kCount>());
  } else {
    define<kCount + 1>(std::move(scope), name, definition);
  }
}

Signature signature_of(const Operator& op, Names extras) {
  Signature signature{.name = op.name, .op = &op};
  std::vector<std::string_view>& names = signature.parameters;
  names.assign(op.inputs.begin(), op.inputs.end());
  names.insert(names.end(), op.attributes.begin(), op.attributes.end());
  names.insert(names.end(), extras.begin(), extras.end());
  return signature;
}

}  // namespace

void define_operator(nb::module_& module, const char* name, Names extras, const Body& body) {
  const Signature signature = signature_of(find_operator(name), extras);
  define(module, name, {signature, Call::Mode::kRun, body});
  if (signature.op->rule == nullptr) return;
  define(nb::borrow<nb::module_>(module.attr("shape_functions")), name,
         {signature, Call::Mode::kInfer, body});
}

void define_variant(nb::module_& module, const char* name, const char* op, Names extras,
                    const Body& body) {
  define(module, name, {signature_of(find_operator(op), extras), Call::Mode::kRun, body});
}

void define_function(nb::module_& module, const char* name, Names parameters, const Body& body) {
  const Signature signature{.name = name, .parameters = {parameters.begin(), parameters.end()}};
  define(module, name, {signature, Call::Mode::kRun, body});
}

}  // namespace foveal::python
