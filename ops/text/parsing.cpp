#include <sporadic/ops/parsing.h>

#include <set>

#include "coo/operand.h"
#include "text/operand.h"

// The operators that read the features of records.

namespace sporadic {
namespace {

using Names = std::vector<std::string>;
using Sizes = std::vector<int64_t>;

constexpr TypeRule kExampleValue{DType::kFloat32 | DType::kInt64 | DType::kString};
constexpr TypeRule kCsvValue{kFloat32Or64 | dtypes::kIndex | DType::kString};
constexpr const char* kParsedHasNoGradient = "it reads its results from strings";

/// An attribute that has an element for each of `count` things.
template <class List>
const List& AttrForEach(const InferContext& context, const std::string& name, size_t count,
                        std::string_view things) {
  const List& list = context.attr<List>(name);
  if (list.size() != count) Fail("{} has {} elements, for {} {}", name, list.size(), count, things);
  return list;
}

void ExpectDistinctKeys(const InferContext& context, const Names& attrs) {
  std::set<std::string_view> seen;
  for (const std::string& attr : attrs) {
    for (const std::string& key : context.attr<Names>(attr)) {
      if (!seen.insert(key).second) Fail("{} repeats the key {}", attr, Excerpt(key));
    }
  }
}

/// Gives a COO tensor of `shape` for each dtype that an attribute names.
void AddSparseFeatures(InferContext& context, const std::string& attr, size_t count,
                       const Shape& shape) {
  ExpectListFits(static_cast<int64_t>(count), "the number of keys");
  for (const std::string& name : AttrForEach<Names>(context, attr, count, "keys")) {
    const DType dtype = Within(attr, [&] { return ParseDType(name); });
    if (!kExampleValue.allowed.contains(dtype)) {
      Fail("{} has {}; expected {}", attr, dtype, kExampleValue.allowed);
    }
    context.AddOutput(0, Shape{kUnknown, shape.rank()});
    context.AddOutput(1, Abstract{dtype, {kUnknown}});
    context.AddOutput(2, DimsVector(shape));
  }
}

void InferParseExample(InferContext& context) {
  const int64_t rows = context.input(0).dim(0);
  ExpectDistinctKeys(context, {"sparse_keys", "dense_keys"});
  AddSparseFeatures(context, "sparse_types", context.attr<Names>("sparse_keys").size(),
                    {rows, kUnknown});
  const std::vector<Operand>& defaults = context.list(1);
  AttrForEach<Names>(context, "dense_keys", defaults.size(), "dense_defaults");
  const auto& sizes = AttrForEach<Sizes>(context, "dense_sizes", defaults.size(), "dense_defaults");
  for (size_t k = 0; k < defaults.size(); ++k) {
    const int64_t size = ExpectWithin(sizes[k], "one of dense_sizes", -INT32_MAX, INT32_MAX);
    const int64_t given = ElementCount(defaults[k].shape);
    if (size < 0) MergeDims(given, "the size of " + defaults[k].name, 1, "that of a padding");
    if (size >= 0 && given != 0) {
      MergeDims(given, "the size of " + defaults[k].name, size, "that of its feature, or be 0");
    }
    context.AddOutput(3, Abstract{defaults[k].dtype,
                                  size < 0 ? Shape{rows, kUnknown, -size} : Shape{rows, size}});
  }
}

void InferParseFeatureLists(InferContext& context) {
  const int64_t rows = context.input(0).dim(0);
  const auto& keys = context.attr<Names>("keys");
  ExpectDistinctKeys(context, {"keys"});
  AddSparseFeatures(context, "types", keys.size(), {rows, kUnknown, kUnknown});
  for (const int64_t size : AttrForEach<Sizes>(context, "sizes", keys.size(), "keys")) {
    ExpectWithin(size, "one of sizes", -1, INT32_MAX);
    context.AddOutput(3, Shape{rows});
  }
  const std::set<std::string_view> known(keys.begin(), keys.end());
  for (const std::string& key : context.attr<Names>("required")) {
    if (!known.contains(key)) Fail("required has {}, which is not among the keys", Excerpt(key));
  }
}

void InferDecodeCsv(InferContext& context) {
  const auto& delimiter = context.attr<std::string>("field_delim");
  if (delimiter.size() != 1 || delimiter == "\n" || delimiter == "\r" ||
      (delimiter == "\"" && context.attr<bool>("use_quote_delim"))) {
    Fail("field_delim is {}; expected one byte, and no line end or quote", Excerpt(delimiter));
  }
  const std::vector<Operand>& defaults = context.list(1);
  if (defaults.empty()) Fail("record_defaults is an empty list");
  if (!context.attr<Sizes>("select_cols").empty()) {
    const auto& chosen =
        AttrForEach<Sizes>(context, "select_cols", defaults.size(), "record_defaults");
    if (chosen[0] < 0 || std::ranges::adjacent_find(chosen, std::greater_equal()) != chosen.end()) {
      Fail("select_cols must ascend, from 0 or more");
    }
  }
  for (const Operand& given : defaults) {
    if (const int64_t count = ElementCount(given.shape); count > 1) {
      Fail("{} has {} elements; expected 0 or 1", given.name, count);
    }
    context.AddOutput(0, Abstract{given.dtype, context.input(0).shape});
  }
}

template <class List>
AttrDef ListAttr(std::string name) {
  return {std::move(name), std::is_same_v<List, Names> ? AttrType::kStrings : AttrType::kInts,
          List()};
}

CooValue CooAt(const CNode& node, size_t k) {
  return {{&node, 0, k}, {&node, 1, k}, {&node, 2, k}};
}

}  // namespace

GVAR_DEF(
    PrimitivePtr, kPrimParseExample,
    Primitive{
        .name = "ParseExample",
        .summary = "The features of serialised tf.Example records, with a row for each record.",
        .details =
            "Each of `sparse_keys` gives a COO matrix, of the dtype that `sparse_types` names. "
            "Each of `dense_keys` has the dtype of its default, and as many values as "
            "`dense_sizes` says. A record without it gives the default, or is refused if that is "
            "empty. A size of -n allows any multiple of n values: the result is [records, steps, "
            "n], padded with the default's one element. Of a key that a record repeats, the last "
            "counts. The context of a tf.SequenceExample is read likewise.",
        .differences = "TensorFlow takes the keys as inputs. It refuses some valid encodings that "
                       "its own library never writes, and differs in which damage it notices.",
        .inputs = {{"serialized", kText, Rank(1)},
                   ListOf(Optional({"dense_defaults", kExampleValue}))},
        .outputs = ListsOf(Join(CooOutputs("sparse", kExampleValue),
                                {{"dense_outputs", kExampleValue}})),
        .attrs = {ListAttr<Names>("sparse_keys"), ListAttr<Names>("sparse_types"),
                  ListAttr<Names>("dense_keys"), ListAttr<Sizes>("dense_sizes")},
        .infer = InferParseExample,
        .no_gradient = kParsedHasNoGradient});

GVAR_DEF(
    PrimitivePtr, kPrimParseFeatureLists,
    Primitive{
        .name = "ParseFeatureLists",
        .summary = "The feature lists of serialised tf.SequenceExample records.",
        .details = "Each of `keys` gives a COO tensor by record, step and value, of the dtype that "
                   "`types` names, and the number of steps in each record. Each step has as many "
                   "values as `sizes` says, or any number for -1. A record without the list has "
                   "no steps, or is refused if the key is among `required`.",
        .differences = "With ParseExample, it is TensorFlow's ParseSequenceExampleV2.",
        .inputs = {{"serialized", kText, Rank(1)}},
        .outputs = ListsOf(Join(CooOutputs("sparse", kExampleValue), {{"lengths", kInt64Type}})),
        .attrs = {{"keys", AttrType::kStrings},
                  {"types", AttrType::kStrings},
                  {"sizes", AttrType::kInts},
                  ListAttr<Names>("required")},
        .infer = InferParseFeatureLists});

GVAR_DEF(
    PrimitivePtr, kPrimDecodeCSV,
    Primitive{
        .name = "DecodeCSV",
        .summary = "The fields of lines of CSV, as a tensor for each column.",
        .details =
            "A line has no line end, and a field for each of `record_defaults`, in that dtype; "
            "numbers are as for StringToNumber. A field that is empty or `na_value` gives the "
            "default, or is refused if that is empty. With `use_quote_delim`, a field may be in "
            "double quotes, and a quote inside it is then written twice. `select_cols` picks the "
            "fields, from 0; what follows the last of them is not read.",
        .inputs = {{"records", kText},
                   ListOf<InputDef>({"record_defaults", kCsvValue, {.max = 1}})},
        .outputs = {ListOf<OutputDef>({"output", kCsvValue})},
        .attrs = {{"field_delim", AttrType::kString, ","},
                  Flag("use_quote_delim", true),
                  {"na_value", AttrType::kString, ""},
                  ListAttr<Sizes>("select_cols")},
        .infer = InferDecodeCsv,
        .no_gradient = kParsedHasNoGradient});

namespace ops {

ParsedFeatures ParseExample(Value serialized, const std::vector<SparseFeature>& sparse,
                            const std::vector<DenseFeature>& dense, NodeOptions options) {
  Argument defaults;
  Sizes sizes;
  for (const DenseFeature& feature : dense) {
    defaults.push_back(feature.default_value);
    sizes.push_back(feature.size);
  }
  const CNode& node =
      AddNode(kPrimParseExample, {serialized, defaults}, std::move(options),
              {{"sparse_keys", NamesOf(sparse, &SparseFeature::key)},
               {"sparse_types", NamesOf(sparse, [](const auto& x) { return ToString(x.dtype); })},
               {"dense_keys", NamesOf(dense, &DenseFeature::key)},
               {"dense_sizes", std::move(sizes)}});
  ParsedFeatures parsed;
  for (size_t k = 0; k < sparse.size(); ++k) parsed.sparse.push_back(CooAt(node, k));
  parsed.dense = node.list(3);
  return parsed;
}

std::vector<ParsedFeatureList> ParseFeatureLists(Value serialized,
                                                 const std::vector<FeatureList>& lists,
                                                 NodeOptions options) {
  Sizes sizes;
  Names required;
  for (const FeatureList& list : lists) {
    sizes.push_back(list.size);
    if (list.is_required) required.push_back(list.key);
  }
  const CNode& node =
      AddNode(kPrimParseFeatureLists, {serialized}, std::move(options),
              {{"keys", NamesOf(lists, &FeatureList::key)},
               {"types", NamesOf(lists, [](const auto& x) { return ToString(x.dtype); })},
               {"sizes", std::move(sizes)},
               {"required", std::move(required)}});
  std::vector<ParsedFeatureList> parsed(lists.size());
  for (size_t k = 0; k < lists.size(); ++k) parsed[k] = {CooAt(node, k), {&node, 3, k}};
  return parsed;
}

std::vector<Value> DecodeCSV(Value records, const std::vector<Value>& record_defaults,
                             const CsvFormat& format, NodeOptions options) {
  const CNode& node =
      AddNode(kPrimDecodeCSV, {records, Argument(record_defaults)}, std::move(options),
              {{"field_delim", std::string(1, format.field_delim)},
               {"use_quote_delim", format.use_quote_delim},
               {"na_value", format.na_value},
               {"select_cols", format.select_cols}});
  return node.list();
}

}  // namespace ops
}  // namespace sporadic
