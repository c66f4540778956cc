#pragma once

#include <string>
#include <vector>

#include "support/support.h"

namespace sporadic::test {

/// The inputs and attributes of a conformance case.
struct RecordedCall {
  std::string name;
  Attrs attrs;
  std::vector<std::vector<Tensor>> inputs;  ///< One for each declared input, unless that is a list.
};

/// The calls that are not refused, of those in `folder` of the project.
std::vector<RecordedCall> ValidCalls(PrimitivePtr primitive, const std::string& folder);

/// How a graph gets a tensor.
enum class Given : uint8_t { kInputOfAnyShape, kInputOfItsShape, kConstant };

/// A graph of one node called "n", with an output for each of the node's.
struct CallGraph {
  /// `given` is asked for each declared input but the variables.
  CallGraph(PrimitivePtr primitive, const RecordedCall& call,
            const std::function<Given(size_t)>& given);

  FuncGraph graph;
  TensorMap feeds;
};

/// Whether both have only dense tensors, with the same bits.
bool AreIdentical(const TensorMap& a, const TensorMap& b);

}  // namespace sporadic::test
