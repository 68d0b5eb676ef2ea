#pragma once

#include <functional>
#include <initializer_list>

#include "call.h"

// How a function gets into the extension. Each parameter has a name and no default, and the body
// reads it from the call by that name. Repeat the names in foveal/_core.pyi.
namespace foveal::python {

using Body = std::function<nb::object(Call&)>;
using Names = std::initializer_list<const char*>;

// Defines _core.<name> and, if the operator has a shape function, _core.shape_functions.<name>.
// The parameters are the descriptor's inputs, then its attributes, then `extras`, such as "out".
void define_operator(nb::module_& module, const char* name, Names extras, const Body& body);

// Another form of the operator `op`, with its parameters and its name in errors.
void define_variant(nb::module_& module, const char* name, const char* op, Names extras,
                    const Body& body);

// For what is no operator.
void define_function(nb::module_& module, const char* name, Names parameters, const Body& body);

}  // namespace foveal::python
