#pragma once

#include <sporadic/internal/json.h>
#include <sporadic/internal/literal_nodes.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace sporadic {

/// What the references and literals in one graph or body of a file stand for.
class References {
 public:
  struct Inputs {
    std::vector<ArgumentLike> arguments;
    std::vector<bool> is_given;
    std::map<std::string, AnyValue> wholes;  ///< The groups that were given whole.
  };

  /// Both outlive it.
  References(FuncGraph& graph, const Json& document) : graph_(&graph), document_(&document) {}

  /// One tensor.
  Value Resolve(const Json& json) const;
  /// The same, or a sparse value that cannot be taken for one tensor.
  AnyValue ResolveOutput(const Json& json) const;
  /// A node's inputs, by name or by position.
  Inputs InputsOf(const Json& json, const Primitive& primitive) const;
  const CNode& Apply(PrimitivePtr primitive, const Inputs& inputs, Attrs attrs,
                     NodeOptions options);

 private:
  const AnfNode& Find(std::string_view name) const;
  /// The sparse value that `json` names, if any.
  std::optional<AnyValue> WholeOf(const Json& json) const;
  /// Whether `json` names sparse values, in which case it gives the parts of the group of `first`.
  bool GiveWhole(const Json& json, const Primitive& primitive, const InputDef& first,
                 Inputs& inputs) const;
  ArgumentLike ArgumentOf(const Json& json, const InputDef& def) const;
  void GiveByName(const Json& json, const Primitive& primitive, Inputs& inputs) const;
  void GiveByPosition(const Json& json, const Primitive& primitive, Inputs& inputs) const;
  bool IsTaken(const std::string& name);

  FuncGraph* graph_;
  const Json* document_;
  std::map<const AnfNode*, std::vector<AnyValue>> sparse_results_;
  std::set<std::string> node_names_;  ///< Of the whole document, once a literal needs a name.
};

}  // namespace sporadic
