#pragma once

#include <functional>
#include <string>
#include <vector>

#include "foveal/context.h"

namespace foveal::test {

using Results = std::vector<Tensor>;

// One valid call of an operator, on seeded inputs that end at an inaccessible page. Most are large
// enough for several threads.
struct SampleCall {
  std::string name;  // The operator's, and after a space what sets the call apart.
  std::function<Results(const Context&)> run;
};

// At least one for every operator, and for each of its main paths.
const std::vector<SampleCall>& sample_calls();

// Whether the shapes, the dtypes and every bit are the same.
bool identical(const Results& a, const Results& b);

}  // namespace foveal::test
