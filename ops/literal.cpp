#include <sporadic/internal/element.h>
#include <sporadic/internal/literal_nodes.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/node.h>
#include <sporadic/ops/array.h>

#include <algorithm>
#include <cmath>
#include <ranges>

namespace sporadic {
namespace {

/// A literal takes the first of these that its input allows, from its own dtype's kind on.
constexpr std::array kPreferred{
    DType::kBool,     DType::kInt64,      DType::kInt32,     DType::kUInt64,
    DType::kUInt32,   DType::kInt16,      DType::kUInt16,    DType::kInt8,
    DType::kUInt8,    DType::kFloat64,    DType::kFloat32,   DType::kFloat16,
    DType::kBFloat16, DType::kComplex128, DType::kComplex64, DType::kString};

/// The one of two literals' dtypes that holds both.
DType Broader(DType a, DType b) {
  constexpr std::array kOrder{DType::kBool,    DType::kInt64,   DType::kUInt64,
                              DType::kFloat32, DType::kFloat64, DType::kString};
  return std::ranges::find(kOrder, a) < std::ranges::find(kOrder, b) ? b : a;
}

DType NearestAllowed(const Tensor& literal, DTypeSet allowed) {
  const DType own = literal.dtype();
  if (allowed.contains(own)) return own;
  const DType from = literal.size() == 0      ? DType::kBool
                     : own == DType::kFloat32 ? DType::kFloat64
                                              : own;
  const auto* const found = std::find_if(std::ranges::find(kPreferred, from), kPreferred.end(),
                                         [&](DType dtype) { return allowed.contains(dtype); });
  // So that 2.0 serves as an index, and 2.5 is refused as one.
  return found != kPreferred.end()         ? *found
         : allowed.contains(DType::kInt64) ? DType::kInt64
                                           : allowed.first();
}

Tensor LiteralAs(const Tensor& literal, DType dtype) {
  if (literal.dtype() == DType::kFloat64 && dtypes::kInteger.contains(dtype)) {
    for (const double number : literal.values<double>()) {
      if (std::abs(number) >= 0x1p53)
        Fail("{} is a float, too large to stand for an integer", number);
    }
  }
  return ConvertDType(literal, dtype);
}

Tensor StackedLiterals(const std::vector<Tensor>& rows) {
  DType dtype = rows[0].dtype();
  Shape shape{std::ssize(rows)};
  for (const int64_t dim : rows[0].shape()) shape.push_back(dim);
  for (const Tensor& row : rows) {
    if (row.shape() != rows[0].shape())
      Fail("a list has elements of the shapes {} and {}", rows[0].shape(), row.shape());
    dtype = Broader(dtype, row.dtype());
  }
  return Dispatch<dtypes::kAll>(dtype, [&]<class T>() {
    std::vector<T> elements;
    for (const Tensor& given : rows) {
      const Tensor row = ConvertDType(given, dtype);
      for (int64_t i = 0; i < row.size(); ++i) {
        if constexpr (std::same_as<T, std::string>) {
          elements.emplace_back(row.string(i));
        } else {
          elements.push_back(row.values<T>()[i]);
        }
      }
    }
    return Tensor::Of(elements, shape);
  });
}

}  // namespace

ValueLike::ValueLike(Tensor tensor, Kind kind) : kind_(kind) {
  // A size_t beside a -1 must not make a list unsigned.
  if (kind == Kind::kLiteral && tensor.dtype() == DType::kUInt64 &&
      std::ranges::all_of(tensor.values<uint64_t>(), [](uint64_t n) { return n <= INT64_MAX; })) {
    tensor = ConvertDType(tensor, DType::kInt64);
  }
  tensor_ = std::make_shared<Tensor>(std::move(tensor));
}

ValueLike::ValueLike(std::initializer_list<ValueLike> elements)
    : ValueLike(LiteralNodes::List(elements)) {}

ValueLike LiteralNodes::List(std::span<const ValueLike> elements) {
  if (elements.empty()) return {};
  ArgumentLike list;
  list.assign(elements.begin(), elements.end());
  if (FuncGraph* const graph = GraphOf({&list, 1}))
    return Apply(*graph, kPrimStack, {list}, {}, {}).output();
  std::vector<Tensor> rows;
  for (const ValueLike& element : elements) {
    if (!element.tensor_) Fail("a list has an undefined value");
    rows.push_back(*element.tensor_);
  }
  return ValueLike::Literal(StackedLiterals(rows));
}

FuncGraph* LiteralNodes::GraphOf(std::span<const ArgumentLike> inputs) {
  for (const ValueLike& input : inputs | std::views::join) {
    if (input.value_.defined()) return &input.value_.graph();
  }
  return nullptr;
}

/// That of the first input under `rule` which has a dtype, or else what holds all its literals.
DType LiteralNodes::SharedDType(const Primitive& primitive, std::span<const ArgumentLike> inputs,
                                const TypeRule& rule) {
  const Tensor* broadest = nullptr;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (primitive.inputs[i].type.variable != rule.variable) continue;
    for (const ValueLike& input : inputs[i]) {
      if (input.value_.defined()) return input.value_.abstract().dtype;
      if (input.kind_ == ValueLike::Kind::kTensor) return input.tensor_->dtype();
      const Tensor* const own = input.tensor_.get();
      if (own == nullptr || (broadest != nullptr && own->size() == 0)) continue;
      if (broadest == nullptr || Broader(broadest->dtype(), own->dtype()) == own->dtype())
        broadest = own;
    }
  }
  return broadest != nullptr ? NearestAllowed(*broadest, rule.allowed) : rule.allowed.first();
}

DType LiteralNodes::DTypeFor(const Primitive& primitive, std::span<const ArgumentLike> inputs,
                             size_t index, const ValueLike& literal) {
  const TypeRule& rule = primitive.inputs[index].type;
  if (!rule.variable.empty()) return SharedDType(primitive, inputs, rule);
  // A number beside the data, such as a threshold, is meant in the data's precision.
  const auto data = std::ranges::find_if(primitive.inputs, [](const InputDef& def) {
    return !def.type.variable.empty() && def.type.allowed.contains(DType::kFloat32);
  });
  if (data != primitive.inputs.end() && literal.tensor_->rank() == 0 &&
      rule.allowed.contains(DType::kFloat32)) {
    const DType shared = SharedDType(primitive, inputs, data->type);
    const DType dtype = shared == DType::kComplex64    ? DType::kFloat32
                        : shared == DType::kComplex128 ? DType::kFloat64
                                                       : shared;
    if (dtypes::kFloat.contains(dtype) && rule.allowed.contains(dtype)) return dtype;
  }
  return NearestAllowed(*literal.tensor_, rule.allowed);
}

const CNode& LiteralNodes::Apply(FuncGraph& graph, PrimitivePtr primitive,
                                 const std::vector<ArgumentLike>& inputs, Attrs attrs,
                                 NodeOptions options, const Namer& name) {
  using Kind = ValueLike::Kind;
  const size_t first = graph.nodes().size();
  const auto value_of = [&](size_t index, const ValueLike& input) {
    const InputDef& def = primitive->inputs.at(index);
    if (!input.tensor_ || (input.kind_ == Kind::kBraces && def.optional)) return input.value_;
    const auto place = [&] {
      return (options.name.empty() ? primitive->name : Describe(options.name, *primitive)) + ": " +
             def.name;
    };
    return Within(place, [&] {
      const Tensor& given = *input.tensor_;
      return graph.Constant(name ? name(def) : "",
                            input.kind_ == Kind::kTensor
                                ? given
                                : LiteralAs(given, DTypeFor(*primitive, inputs, index, input)));
    });
  };
  try {
    std::vector<Argument> arguments(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      for (const ValueLike& input : inputs[i]) arguments[i].push_back(value_of(i, input));
    }
    return graph.Apply(primitive, std::move(arguments), std::move(attrs), std::move(options));
  } catch (...) {
    graph.Prune(first, {});
    throw;
  }
}

}  // namespace sporadic
