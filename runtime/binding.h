#pragma once

#include <sporadic/session.h>

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace sporadic {

/// Translates between named tensors and the flat parts of a graph's inputs, or of its state.
class Binding {
 public:
  static Binding OfInputs(const FuncGraph& graph, const SessionOptions& options);
  /// For tensors with the names, layouts, dtypes and shapes of `state`.
  static Binding OfState(const TensorMap& state);

  /// Checks `given` against the declarations. The parts of what it leaves out are undefined.
  std::vector<Tensor> Flatten(const TensorMap& given) const;
  bool Has(const std::string& name) const { return by_name_.contains(name); }
  size_t size() const { return entries_.size(); }
  /// Refuses a missing tensor, unless `needed` has a flag for each part and none of its own is set.
  void ExpectAll(std::span<const Tensor> parts, const std::vector<bool>& needed = {}) const;
  TensorMap Name(std::span<const Tensor> parts) const;

 private:
  struct Entry {
    std::string name;
    TensorSpec spec;
    size_t first_part;
    std::vector<Abstract> parts;
    const Memory* memory;
    bool is_column = false;  // An input of shape [?, 1].
  };

  explicit Binding(std::string_view kind) : kind_(kind) {}
  void Add(const std::string& name, const TensorSpec& spec, const Memory& memory);

  std::string_view kind_;
  std::vector<Entry> entries_;
  std::unordered_map<std::string, size_t, detail::NameHash> by_name_;
  size_t part_count_ = 0;
};

}  // namespace sporadic
