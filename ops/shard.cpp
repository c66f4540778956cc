#include <sporadic/ops/shard.h>

#include "definition.h"
#include "gradient/rule.h"

namespace sporadic {
namespace {

constexpr TypeRule kSharded{dtypes::kAll - DType::kString, "T"};
constexpr const char* kNotInMindSpore = "MindSpore lacks it.";

struct ShardGrid {
  std::vector<int64_t> counts;
  std::vector<int64_t> paddings;
  int64_t shards = 1;

  int64_t rank() const { return std::ssize(counts); }
};

ShardGrid InferGrid(const InferContext& context, const std::string& counts_name,
                    const Operand* sample) {
  ShardGrid grid{context.attr<std::vector<int64_t>>(counts_name),
                 context.attr<std::vector<int64_t>>("paddings")};
  const std::string length = "the length of " + counts_name;
  if (sample != nullptr) {
    MergeDims(grid.rank(), length, sample->shape.rank(), "the rank of " + sample->name);
  }
  if (grid.paddings.empty()) grid.paddings.resize(grid.counts.size());
  MergeDims(std::ssize(grid.paddings), "the length of paddings", grid.rank(), length);
  for (int64_t d = 0; d < grid.rank(); ++d) {
    if (grid.counts[d] < 1) Fail("{}[{}] = {} is below 1", counts_name, d, grid.counts[d]);
    if (grid.paddings[d] < 0) Fail("paddings[{}] = {} is negative", d, grid.paddings[d]);
    grid.shards = MultiplyDims(grid.shards, grid.counts[d], "the number of shards");
  }
  if (context.has_attr("N") && context.attr<int64_t>("N") != grid.shards) {
    Fail("N = {}; expected {}, the product of {}", context.attr<int64_t>("N"), grid.shards,
         counts_name);
  }
  return grid;
}

void InferShards(InferContext& context) {
  const Operand& whole = context.input(0);
  const ShardGrid grid = InferGrid(context, "num_splits", &whole);
  ExpectListFits(grid.shards, "the number of shards");
  Shape shard;
  for (int64_t d = 0; d < grid.rank(); ++d) {
    const int64_t padded = AddDims(whole.dim(d), grid.paddings[d], "a padded dim");
    if (padded != kUnknown && padded % grid.counts[d] != 0) {
      Fail("dim {} of {}, {} with its padding, does not divide into {} shards", d, whole.name,
           padded, grid.counts[d]);
    }
    shard.push_back(padded == kUnknown ? kUnknown : padded / grid.counts[d]);
  }
  for (int64_t k = 0; k < grid.shards; ++k) context.AddOutput(0, shard);
}

Shape JoinedShape(const InferContext& context, const std::vector<Operand>& shards) {
  const ShardGrid grid =
      InferGrid(context, "num_concats", shards.empty() ? nullptr : shards.data());
  MergeDims(std::ssize(shards), "the number of inputs", grid.shards, "the product of num_concats");
  Shape shape = Shape::Unknown(grid.rank());
  for (const Operand& shard : shards) {
    shape = MergeShapes(shard.shape, "the shape of " + shard.name, shape, "that of the others");
  }
  for (int64_t d = 0; d < grid.rank(); ++d) {
    const int64_t padded = MultiplyDims(shape[d], grid.counts[d], "a padded dim");
    if (padded == kUnknown) continue;
    if (grid.paddings[d] > padded) {
      Fail("paddings[{}] = {} is above the joined size, {}", d, grid.paddings[d], padded);
    }
    shape[d] = padded - grid.paddings[d];
  }
  return shape;
}

std::vector<AttrDef> GridAttrs(std::string counts_name) {
  return {{.name = "N", .type = AttrType::kInt, .optional = true},
          {std::move(counts_name), AttrType::kInts},
          {"paddings", AttrType::kInts, std::vector<int64_t>()}};
}

InputDef Resource() { return {.name = "resource", .type = kSharded, .resource = true}; }

Attrs AttrsOf(const ops::ShardGrid& grid, const char* counts_name) {
  return {{counts_name, grid.counts}, {"paddings", grid.paddings}};
}

ops::ShardGrid GridOf(const GradientContext& context, const std::string& counts_name) {
  return {context.attr<std::vector<int64_t>>(counts_name),
          context.attr<std::vector<int64_t>>("paddings")};
}

void ShardsGradient(GradientContext& context) {
  std::vector<Value> shards = context.node().list();
  for (Value& shard : shards) shard = context.grad(shard);
  context.Add(context.input(0), ops::XlaConcatND(shards, GridOf(context, "num_splits")));
}

void JoinedGradient(GradientContext& context) {
  const std::vector<Value> terms = ops::XlaSplitND(context.grad(), GridOf(context, "num_concats"));
  for (size_t k = 0; k < terms.size(); ++k) context.Add(context.node().inputs[0][k], terms[k]);
}

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimXlaSplitND,
         Primitive{
             .name = "XlaSplitND",
             .summary = "A dense tensor, cut into a grid of equal shards.",
             .details = "Each dim is extended by its `paddings` of zeros, and must then divide "
                        "by its `num_splits`. Shards are listed in row-major order; there are "
                        "at most 262,144. `N`, if given, is their number.",
             .differences = kNotInMindSpore,
             .inputs = {{"input", kSharded}},
             .outputs = {ListOf(OutputDef{"outputs", kSharded})},
             .attrs = GridAttrs("num_splits"),
             .infer = InferShards,
             .gradient = ShardsGradient});

GVAR_DEF(PrimitivePtr, kPrimXlaConcatND,
         Primitive{.name = "XlaConcatND",
                   .summary = "A grid of equal shards, joined into one tensor.",
                   .details = "It undoes `XlaSplitND` with the same counts: the last `paddings` "
                              "positions of each dim are removed.",
                   .differences = kNotInMindSpore,
                   .inputs = {ListOf(InputDef{"inputs", kSharded})},
                   .outputs = {{"output", kSharded}},
                   .attrs = GridAttrs("num_concats"),
                   .infer =
                       [](InferContext& context) {
                         context.AddOutput(0, JoinedShape(context, context.list(0)));
                       },
                   .gradient = JoinedGradient});

GVAR_DEF(PrimitivePtr, kPrimReadVariableXlaSplitND,
         Primitive{.name = "ReadVariableXlaSplitND",
                   .summary = "XlaSplitND of a variable's current value.",
                   .details = "A later assignment does not change the shards.",
                   .differences = kNotInMindSpore,
                   .inputs = {Resource()},
                   .outputs = {ListOf(OutputDef{"outputs", kSharded})},
                   .attrs = GridAttrs("num_splits"),
                   .infer = InferShards,
                   .gradient = ShardsGradient});

GVAR_DEF(PrimitivePtr, kPrimAssignVariableXlaConcatND,
         Primitive{.name = "AssignVariableXlaConcatND",
                   .summary = "Sets a variable to the XlaConcatND of shards.",
                   .details = "The result must have exactly the variable's shape. A refused call "
                              "leaves the variable unchanged.",
                   .differences = kNotInMindSpore,
                   .inputs = {Resource(), ListOf(InputDef{"inputs", kSharded})},
                   .outputs = {},
                   .attrs = GridAttrs("num_concats"),
                   .stateful = true,
                   .infer = [](InferContext& context) {
                     MergeShapes(JoinedShape(context, context.list(1)),
                                 "the joined shape of inputs", context.input(0).shape,
                                 "that of the variable");
                   }});

namespace ops {

std::vector<Value> XlaSplitND(Value x, const ShardGrid& grid, NodeOptions options) {
  return AddNode(kPrimXlaSplitND, {x}, std::move(options), AttrsOf(grid, "num_splits")).list();
}

Value XlaConcatND(const std::vector<Value>& shards, const ShardGrid& grid, NodeOptions options) {
  return Call(kPrimXlaConcatND, {Argument(shards)}, std::move(options),
              AttrsOf(grid, "num_concats"));
}

std::vector<Value> ReadVariableXlaSplitND(Value variable, const ShardGrid& grid,
                                          NodeOptions options) {
  return AddNode(kPrimReadVariableXlaSplitND, {variable}, std::move(options),
                 AttrsOf(grid, "num_splits"))
      .list();
}

void AssignVariableXlaConcatND(Value variable, const std::vector<Value>& shards,
                               const ShardGrid& grid, NodeOptions options) {
  AddNode(kPrimAssignVariableXlaConcatND, {variable, shards}, std::move(options),
          AttrsOf(grid, "num_concats"));
}

}  // namespace ops
}  // namespace sporadic
