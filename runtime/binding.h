#pragma once

#include <sporadic/graph.h>

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace sporadic {

/// Translates between named tensors and the flat parts of a graph's inputs, or of its variables.
class Binding {
 public:
  enum class Of : uint8_t { kInputs, kVariables };
  Binding(const FuncGraph& graph, Of parameters);

  /// Checks `given` against the declarations. The parts of what it leaves out are undefined.
  std::vector<Tensor> Flatten(const TensorMap& given) const;
  void ExpectAll(std::span<const Tensor> parts) const;
  TensorMap Name(std::span<const Tensor> parts) const;

 private:
  struct Entry {
    const Parameter* parameter;
    size_t first_part;
    std::vector<Abstract> parts;
  };

  std::string_view kind_;
  std::vector<Entry> entries_;
  std::unordered_map<std::string_view, size_t> by_name_;
  size_t part_count_ = 0;
};

}  // namespace sporadic
