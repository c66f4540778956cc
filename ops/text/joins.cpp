#include "text/operand.h"

// The operators that make one string of several.

namespace sporadic {
namespace {

void InferStringJoin(InferContext& context) {
  if (context.list(0).empty()) Fail("inputs is an empty list");
  Shape shape;
  for (const Operand& x : context.list(0)) {
    shape = BroadcastShapes(x.shape, x.name, shape, "those before");
  }
  context.AddOutput(0, shape);
}

void InferSegmentJoin(InferContext& context) {
  const auto [x, segment_ids, num_segments] = context.inputs<3>();
  MergeAxes(x, 0, segment_ids, 0);
  context.AddOutput(0, Shape{num_segments.AsSize()});
}

void InferNGrams(InferContext& context) {
  for (const int64_t width : context.attr<std::vector<int64_t>>("ngram_widths")) {
    ExpectWithin(width, "one of ngram_widths", 1, kWidest);
  }
  IntAttrWithin(context, "pad_width", -kWidest, kWidest);
  RowsOf(context.input(1));
  context.AddOutput(0, Shape{kUnknown});
  context.AddOutput(1, Shape{context.input(1).dim(0)});
}

AttrDef TextAttr(std::string name, std::string default_value = {}) {
  return {std::move(name), AttrType::kString, std::move(default_value)};
}

}  // namespace

GVAR_DEF(PrimitivePtr, kPrimStringJoin,
         Primitive{.name = "StringJoin",
                   .summary = "The strings of several tensors, joined element by element.",
                   .details = "The inputs broadcast, and `separator` goes between them.",
                   .differences = "TensorFlow broadcasts only scalars.",
                   .inputs = {ListOf<InputDef>({"inputs", kText})},
                   .outputs = {{"output", kText}},
                   .attrs = {TextAttr("separator")},
                   .infer = InferStringJoin});

GVAR_DEF(
    PrimitivePtr, kPrimUnsortedSegmentJoin,
    Primitive{
        .name = "UnsortedSegmentJoin",
        .summary = "The strings of each segment, joined in the order of x.",
        .details = "`separator` goes between them. An empty segment gives an empty "
                   "string, and an id outside [0, num_segments) is refused. `skip_leading_empty` "
                   "passes over the empty strings with which a segment starts.",
        .differences = "TensorFlow always skips those.",
        .inputs = {{"x", kText, Rank(1)},
                   {"segment_ids", kIndexType, Rank(1)},
                   ShapeInput("num_segments", kIndexType, Rank(0))},
        .outputs = {{"output", kText}},
        .attrs = {TextAttr("separator"), Flag("skip_leading_empty")},
        .infer = InferSegmentJoin});

GVAR_DEF(
    PrimitivePtr, kPrimStringNGrams,
    Primitive{
        .name = "StringNGrams",
        .summary = "Each run of n tokens in each row, joined.",
        .details =
            "A row gives its runs of each of `ngram_widths` in turn, which are at most 1,024. Each "
            "row is first padded with `pad_width` copies of `left_pad` and of `right_pad`, but at "
            "most n - 1 on each side. A negative `pad_width` means n - 1. With "
            "`preserve_short_sequences`, a row that has "
            "tokens but no run gives one of all its tokens and pads. As in TensorFlow, a batch "
            "without any token gives nothing.",
        .inputs = RaggedParts("x", {{"values", kText, Rank(1)},
                                    {"row_splits", kSharedIndexType, Rank(1)}}),
        .outputs = RaggedParts<OutputDef>("y",
                                          {{"ngrams", kText}, {"ngrams_splits", kSharedIndexType}}),
        .attrs = {{"ngram_widths", AttrType::kInts},
                  TextAttr("separator", " "),
                  TextAttr("left_pad"),
                  TextAttr("right_pad"),
                  IntAttr("pad_width", 0),
                  Flag("preserve_short_sequences")},
        .infer = InferNGrams});

namespace ops {

Value StringJoin(const std::vector<Value>& inputs, std::string separator, NodeOptions options) {
  return Call(kPrimStringJoin, {Argument(inputs)}, std::move(options),
              {{"separator", std::move(separator)}});
}

Value UnsortedSegmentJoin(Value x, ValueLike segment_ids, ValueLike num_segments,
                          std::string separator, NodeOptions options) {
  return Call(kPrimUnsortedSegmentJoin, {x, segment_ids, num_segments}, std::move(options),
              {{"separator", std::move(separator)}});
}

RaggedText StringNGrams(Value values, ValueLike row_splits, const NGrams& grams,
                        NodeOptions options) {
  const CNode& node = AddNode(kPrimStringNGrams, {values, row_splits}, std::move(options),
                              {{"ngram_widths", grams.ngram_widths},
                               {"separator", grams.separator},
                               {"left_pad", grams.left_pad},
                               {"right_pad", grams.right_pad},
                               {"pad_width", grams.pad_width},
                               {"preserve_short_sequences", grams.preserve_short_sequences}});
  return {node.output(0), node.output(1)};
}

}  // namespace ops
}  // namespace sporadic
