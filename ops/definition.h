#pragma once

#include <sporadic/graph.h>
#include <sporadic/internal/literal_nodes.h>
#include <sporadic/internal/message.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

// What the definitions of all families share. In inference any dim, and a rank, may be `kUnknown`.

namespace sporadic {

/// int32 or int64, chosen freely for each tensor.
inline constexpr TypeRule kIndexType{dtypes::kIndex};
/// int32 or int64, the same for each tensor that has this rule.
inline constexpr TypeRule kSharedIndexType{dtypes::kIndex, "I"};
inline constexpr TypeRule kInt64Type{DType::kInt64};
inline constexpr TypeRule kAnyData{dtypes::kAll, "T"};
inline constexpr TypeRule kNumericData{dtypes::kNumeric, "T"};
inline constexpr DTypeSet kFloat32Or64 = DType::kFloat32 | DType::kFloat64;
inline constexpr DTypeSet kField = kFloat32Or64 | dtypes::kComplex;

/// An input whose value inference reads.
inline InputDef ShapeInput(std::string name, TypeRule type, RankRange rank = Rank(1)) {
  return {.name = std::move(name), .type = type, .rank = rank, .shape_like = true};
}
/// An output that holds dims.
inline OutputDef ShapeOutput(std::string name, TypeRule type = kInt64Type) {
  return {.name = std::move(name), .type = type, .on_host = true};
}
template <class Def>
Def ListOf(Def def) {
  def.list = true;
  return def;
}
template <class Def>
std::vector<Def> ListsOf(std::vector<Def> defs) {
  for (Def& def : defs) def.list = true;
  return defs;
}
/// An input that may be left out.
inline InputDef Optional(InputDef def) {
  def.optional = true;
  return def;
}
/// One part of the sparse or ragged value `group`.
template <class Def>
Def PartOf(std::string group, GroupKind kind, std::string part, Def def) {
  def.member = {std::move(group), kind, std::move(part)};
  return def;
}
/// Makes `defs` the first of the `parts` of `group`, in that order.
template <class Def>
std::vector<Def> AsParts(const std::string& group, GroupKind kind,
                         const std::vector<std::string>& parts, std::vector<Def> defs) {
  for (size_t i = 0; i < defs.size(); ++i) defs[i].member = {group, kind, parts.at(i)};
  return defs;
}
template <class Def = InputDef>
std::vector<Def> CooParts(const std::string& group, std::vector<Def> defs) {
  return AsParts(group, GroupKind::kCoo, {"indices", "values", "dense_shape"}, std::move(defs));
}
inline std::vector<InputDef> CsrParts(const std::string& group, std::vector<InputDef> defs) {
  return AsParts(group, GroupKind::kCsr, {"indptr", "indices", "values", "dense_shape"},
                 std::move(defs));
}
/// An output that replaces the values of the sparse input `group`.
inline OutputDef NewValues(std::string group, GroupKind kind, OutputDef def) {
  return PartOf(std::move(group), kind, "values", std::move(def));
}
/// A COO tensor of which the operator takes only the positions.
inline InputDef CooIndices(std::string group, std::string name, TypeRule type = kInt64Type) {
  return PartOf(std::move(group), GroupKind::kCoo, "indices",
                InputDef{std::move(name), type, Rank(2)});
}
inline AttrDef Flag(std::string name, bool default_value = false) {
  return {std::move(name), AttrType::kBool, default_value};
}
inline AttrDef IntAttr(std::string name, int64_t default_value) {
  return {std::move(name), AttrType::kInt, default_value};
}
template <class Def>
std::vector<Def> Join(std::vector<Def> first, const std::vector<Def>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// These refuse a result beyond int64, calling it `what`.
int64_t AddDims(int64_t a, int64_t b, std::string_view what);
int64_t MultiplyDims(int64_t a, int64_t b, std::string_view what);
/// The number of elements, as far as it is known.
int64_t ElementCount(const Shape& shape);

/// The number of rows that a vector of pointers or splits has. Refuses an empty one.
int64_t RowsOf(const Operand& pointers);

/// The number of segments that sorted ids have.
int64_t SegmentsUpToLast(const Operand& ids);

/// What is known of a dim that two operands must share.
int64_t MergeAxes(const Operand& a, int64_t a_axis, const Operand& b, int64_t b_axis);
/// As `MergeDims`, for whole shapes.
Shape MergeShapes(const Shape& a, std::string_view a_is, const Shape& b, std::string_view b_is);
/// `shape`, or `rank` unknown dims if it has no rank.
Shape WithRank(const Shape& shape, int64_t rank);
/// `axis` in [0, rank); a negative one counts from the end.
int64_t NormalizeAxis(int64_t axis, int64_t rank, std::string_view name);

/// Refuses a shape other than [] and [1].
void ExpectOneElement(const Operand& operand);
/// Refuses an operand that NumPy would not stretch to `target`.
void ExpectBroadcastsTo(const Operand& operand, const Shape& target, std::string_view target_is);
/// Refuses lists of different lengths.
void ExpectEqualLengths(const InferContext& context, size_t first_list, size_t end_list);
/// Refuses a list output longer than a graph should hold.
void ExpectListFits(int64_t length, std::string_view what);

/// A vector that holds `dims`, with its value if they are all known.
Abstract DimsVector(const Shape& dims, DType dtype = DType::kInt64);

/// Adds a node to the graph of its inputs.
const CNode& AddNode(PrimitivePtr primitive, const std::vector<ArgumentLike>& inputs,
                     NodeOptions options, Attrs attrs = {});
/// The same, for a node with one output.
inline Value Call(PrimitivePtr primitive, const std::vector<ArgumentLike>& inputs,
                  NodeOptions options, Attrs attrs = {}) {
  return AddNode(primitive, inputs, std::move(options), std::move(attrs)).output();
}
/// A node's first three outputs.
inline CooValue AsCoo(const CNode& node) {
  return {node.output(0), node.output(1), node.output(2)};
}

}  // namespace sporadic
