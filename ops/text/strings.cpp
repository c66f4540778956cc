#include <sporadic/ops/text.h>

#include "dense/operand.h"

namespace sporadic {
namespace {

constexpr TypeRule kText{DType::kString};
constexpr DTypeSet kParsed = kFloat32Or64 | dtypes::kIndex | DType::kUInt32 | DType::kUInt64;

void InferStringSplit(InferContext& context) {
  const int64_t strings = context.input(0).dim(0);
  const int64_t tokens = strings == 0 ? 0 : kUnknown;
  context.AddOutput(0, Shape{tokens, 2});
  context.AddOutput(1, Shape{tokens});
  context.AddOutput(2, DimsVector({strings, tokens}));
}

void InferHashBuckets(InferContext& context) {
  const int64_t buckets = context.attr<int64_t>("num_buckets");
  if (buckets < 1) Fail("num_buckets = {} is below 1", buckets);
  InferSameShape(context);
}

void InferStringToNumber(InferContext& context) {
  context.AddOutput(0, Abstract{DTypeAttr(context, "out_type", kParsed), context.input(0).shape});
}

}  // namespace

GVAR_DEF(
    PrimitivePtr, kPrimStringSplit,
    Primitive{
        .name = "StringSplit",
        .summary = "The tokens of each string, as the rows of a COO matrix.",
        .details =
            "It cuts at each `sep` or, if that is empty, at runs of ASCII white space, which give "
            "no empty tokens. It cuts a string at most `maxsplit` times, unless that is negative.",
        .differences = "It is TensorFlow's StringSplitV2.",
        .inputs = {{"x", kText, Rank(1)}},
        .outputs = CooParts<OutputDef>(
            "y", {{"indices", kInt64Type}, {"values", kText}, ShapeOutput("shape")}),
        .attrs = {{"sep", AttrType::kString, ""}, IntAttr("maxsplit", -1)},
        .infer = InferStringSplit});

GVAR_DEF(
    PrimitivePtr, kPrimStringToHashBucketFast,
    Primitive{
        .name = "StringToHashBucketFast",
        .summary = "The FarmHash fingerprint of each string, modulo num_buckets, as in TensorFlow.",
        .details = "It is `Fingerprint64` of the bytes, which no release or machine changes.",
        .inputs = {{"x", kText}},
        .outputs = {{"output", kInt64Type}},
        .attrs = {{"num_buckets", AttrType::kInt}},
        .infer = InferHashBuckets});

GVAR_DEF(PrimitivePtr, kPrimStringToNumber,
         Primitive{.name = "StringToNumber",
                   .summary = "The number that each string spells.",
                   .details = "White space may surround it. Floats are spelled as in C, whatever "
                              "the locale, and overflow to infinity; integers are decimal, and "
                              "must fit. Anything else is refused, even an empty string.",
                   .inputs = {{"x", kText}},
                   .outputs = {{"output", {kParsed}}},
                   .attrs = {{"out_type", AttrType::kString, "float32"}},
                   .infer = InferStringToNumber});

GVAR_DEF(PrimitivePtr, kPrimStringLower,
         Primitive{.name = "StringLower",
                   .summary = "Each string with A to Z in lower case; other bytes stay.",
                   .details = "So UTF-8 stays valid, but its other capitals are not lowered.",
                   .inputs = {{"x", kText}},
                   .outputs = {{"output", kText}},
                   .infer = InferSameShape});

GVAR_DEF(PrimitivePtr, kPrimAsString,
         Primitive{.name = "AsString",
                   .summary = "Each integer in decimal.",
                   .details = "There is no padding, and no sign but a minus.",
                   .inputs = {{"x", {dtypes::kInteger}}},
                   .outputs = {{"output", kText}},
                   .infer = InferSameShape});

namespace ops {

CooValue StringSplit(Value x, std::string sep, int64_t maxsplit, NodeOptions options) {
  return AsCoo(AddNode(kPrimStringSplit, {x}, std::move(options),
                       {{"sep", std::move(sep)}, {"maxsplit", maxsplit}}));
}

Value StringToHashBucketFast(Value x, int64_t num_buckets, NodeOptions options) {
  return Call(kPrimStringToHashBucketFast, {x}, std::move(options), {{"num_buckets", num_buckets}});
}

Value StringToNumber(Value x, DType out_type, NodeOptions options) {
  return Call(kPrimStringToNumber, {x}, std::move(options), {{"out_type", ToString(out_type)}});
}

Value StringLower(Value x, NodeOptions options) {
  return Call(kPrimStringLower, {x}, std::move(options));
}

Value AsString(Value x, NodeOptions options) {
  return Call(kPrimAsString, {x}, std::move(options));
}

}  // namespace ops
}  // namespace sporadic
