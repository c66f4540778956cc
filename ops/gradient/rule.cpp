#include "gradient/rule.h"

#include <sporadic/internal/scalar_math.h>

#include <algorithm>
#include <ranges>

#include "definition.h"

namespace sporadic {
namespace {

bool IsFloat(Value x) { return dtypes::kFloat.contains(x.abstract().dtype); }

Value Int64s(Value near, const std::vector<int64_t>& numbers) {
  return near.graph().Constant("", Tensor::Of(numbers));
}

/// Whether broadcasting with `other` is known to leave `shape` as it is.
bool Covers(const Shape& shape, const Shape& other) {
  if (other.rank() == 0) return true;
  if (!other.has_rank() || shape.rank() < other.rank()) return false;
  return std::equal(other.begin(), other.end(), shape.end() - other.rank(),
                    [](int64_t theirs, int64_t ours) { return theirs == 1 || ours > 1; });
}

}  // namespace

Value Number(Value like, double number) {
  return like.graph().Constant("", Dispatch<dtypes::kReal>(like.abstract().dtype, [&]<class T>() {
                                 return Tensor::Scalar(Convert<T>(number));
                               }));
}

Value Int64(Value near, int64_t number) {
  return near.graph().Constant("", Tensor::Scalar(number));
}

Value Filled(Value like, double number) {
  const Value scalar = Number(like, number);
  return like.abstract().shape.rank() == 0 ? scalar : ops::BroadcastTo(scalar, ShapeOf(like));
}

Value Converted(Value x, DType dtype) {
  return x.abstract().dtype == dtype ? x : ops::Cast(x, dtype);
}

Value Unnarrowed(Value x) { return Converted(x, WorkingDType(x.abstract().dtype)); }

Value ShapeOf(Value x) {
  const Shape& shape = x.abstract().shape;
  return shape.is_known() ? Int64s(x, {shape.begin(), shape.end()}) : ops::TensorShape(x);
}

Value SizeOf(Value x) {
  const int64_t size = ElementCount(x.abstract().shape);
  return size != kUnknown ? Int64(x, size) : ops::ReduceProd(ShapeOf(x));
}

Value DimIn(Value dims, int64_t position) {
  const Shape known = Operand{dims.abstract(), ToString(dims)}.AsShape();
  const int64_t axis = position < 0 ? position + known.rank() : position;
  if (axis >= 0 && axis < known.rank() && known[axis] != kUnknown) return Int64(dims, known[axis]);
  const Value index = Int64s(dims, {position});
  return AsInt64(ops::StridedSlice(dims, index, index, Int64s(dims, {1}), {.shrink_axis_mask = 1}));
}

Value Value::size(int64_t axis) const {
  const Shape& shape = abstract().shape;
  if (shape.has_rank() && shape[axis] != kUnknown) return Int64(*this, shape[axis]);
  return DimOf(*this, axis);
}

Value VectorOf(const std::vector<Value>& scalars) {
  std::vector<int64_t> numbers;
  for (const Value scalar : scalars) {
    if (!scalar.abstract().value.defined()) return ops::Stack(scalars);
    numbers.push_back(scalar.abstract().value.integer(0));
  }
  return Int64s(scalars.at(0), numbers);
}

Value Flat(Value x) {
  return x.abstract().shape.rank() == 1 ? x : ops::Reshape(x, Int64s(x, {-1}));
}

Value DimsFrom(Value x, int64_t first) {
  const Shape& shape = x.abstract().shape;
  if (shape.rank() >= first &&
      std::find(shape.begin() + first, shape.end(), kUnknown) == shape.end())
    return Int64s(x, {shape.begin() + first, shape.end()});
  return Between(ShapeOf(x), Int64(x, first), Int64(x, INT64_MAX));
}

Value AsMatrix(Value x) {
  if (x.abstract().shape.rank() == 2) return x;
  return ops::Reshape(x, {DimOf(x, 0), ops::ReduceProd(DimsFrom(x, 1))});
}

Value ShapeWithRows(Value x, Value rows) { return ops::Concat({VectorOf({rows}), DimsFrom(x, 1)}); }

Value Between(Value x, Value begin, Value end, int64_t axis) {
  // A negative axis is reached from an ellipsis.
  const int64_t length = std::abs(axis) + 1;
  std::vector<Value> begins(length, Int64(x, 0));
  std::vector<Value> ends(length, Int64(x, INT64_MAX));
  begins[axis < 0 ? 1 : axis] = begin;
  ends[axis < 0 ? 1 : axis] = end;
  return ops::StridedSlice(x, VectorOf(begins), VectorOf(ends),
                           Int64s(x, std::vector<int64_t>(length, 1)),
                           {.ellipsis_mask = axis < 0 ? 1 : 0});
}

Value PositionsIn(Value x) {
  const Value positions = ops::Range(Int64(x, 0), SizeOf(x), Int64(x, 1));
  return x.abstract().shape.rank() == 1 ? positions : ShapedLike(positions, x);
}

Value SumAtPositions(Value terms, Value positions, Value x) {
  return ShapedLike(ops::UnsortedSegmentSum(terms, positions, SizeOf(x)), x);
}

Value DividedByCounts(Value sums, Value counts) {
  const Value divisors =
      ops::ExpandDims(ops::Cast(ops::Maximum(counts, 1), sums.abstract().dtype), 1);
  return sums.abstract().shape.rank() == 2 ? sums / divisors
                                           : ShapedLike(AsMatrix(sums) / divisors, sums);
}

Value After(Value checked, Value x) { return ops::Assert(ops::TensorShape(checked) >= 0, x); }

Value WeightsTerm(Value term, Value weights) {
  return ShapedLike(Between(Flat(term), Int64(term, 0), SizeOf(weights)), weights);
}

const CNode& Reapply(const CNode& node, const std::map<size_t, Value>& inputs,
                     const PrimitivePtr* primitive) {
  std::vector<Argument> arguments = node.inputs;
  for (const auto& [index, value] : inputs) arguments[index] = value;
  const PrimitivePtr applied = primitive != nullptr ? *primitive : node.primitive;
  Attrs attrs = node.attrs;
  std::erase_if(attrs, [&](const auto& attr) {
    return std::ranges::count(applied->attrs, attr.first, &AttrDef::name) == 0;
  });
  return node.output().graph().Apply(applied, std::move(arguments), std::move(attrs));
}

void AddBroadcast(GradientContext& context, Value input, Value term) {
  const bool is_whole = std::ranges::all_of(context.node().inputs, [&](const Argument& others) {
    return std::ranges::all_of(others, [&](Value other) {
      return other.is(input) || Covers(input.abstract().shape, other.abstract().shape);
    });
  });
  context.Add(input, is_whole ? term : ops::SumTo(term, ShapeOf(input)));
}

void AddScaledTerms(GradientContext& context, Value x, Value scale, Value g) {
  context.Add(x, g * Converted(scale, g.abstract().dtype));
  context.Add(scale, ShapedLike(ops::ReduceSum(g * x), scale));
}

void MovedGradient(GradientContext& context) {
  const CNode& node = context.node();
  struct Source {
    Value value;
    Value begin;
    Value end;
  };
  // The elements of all sources are numbered in one run, from 1, as 0 is the operator's own filler.
  std::vector<Source> sources;
  std::vector<Argument> numbered = node.inputs;
  for (size_t index = 0; index < numbered.size(); ++index) {
    const bool takes_integers = node.primitive->inputs[index].type.allowed.contains(DType::kInt64);
    for (Value& input : numbered[index]) {
      if (!IsFloat(input)) continue;
      const Value begin = sources.empty() ? Int64(input, 0) : sources.back().end;
      sources.push_back({input, begin, sources.empty() ? SizeOf(input) : begin + SizeOf(input)});
      const Value own = context.numbering(input);
      input = Converted(sources.size() == 1 ? own : own + begin,
                        takes_integers ? DType::kInt64 : DType::kFloat64);
    }
  }
  const CNode& moved = node.output().graph().Apply(node.primitive, std::move(numbered), node.attrs);

  std::vector<Value> terms;
  std::vector<Value> numbers;
  for (size_t index = 0; index < node.outputs.size(); ++index) {
    for (const Value output : node.list(index)) {
      if (!IsFloat(output)) continue;
      terms.push_back(Flat(context.grad(output)));
      numbers.push_back(Flat({&moved, index, output.element}));
    }
  }
  const Value all_terms = Joined(terms);
  const Value all_numbers = AsInt64(Joined(numbers));
  // The first source may be a table that many nodes read a little of. The others are read whole.
  const Value first = sources.front().value;
  const Value first_end = sources.front().end;
  if (sources.size() == 1) return context.AddToElements(first, all_numbers, all_terms);
  context.AddToElements(first, Unless(ops::Greater(all_numbers, first_end), all_numbers),
                        all_terms);
  const Value sums = ops::UnsortedSegmentSum(all_terms, all_numbers - (first_end + 1),
                                             sources.back().end - first_end);
  for (const auto& [value, begin, end] : sources | std::views::drop(1)) {
    context.Add(value, ShapedLike(Between(sums, begin - first_end, end - first_end), value));
  }
}

void ReshapedGradient(GradientContext& context) {
  context.Add(context.input(0), ShapedLike(context.grad(), context.input(0)));
}

Value ExtremeTerm(GradientContext& context, Value x, const Grouping& groups) {
  const Value g = Unnarrowed(context.grad());
  const Value wins = ops::LogicalOr(ops::Equal(x, groups.spread(context.output())), ops::IsNan(x));
  return Where(wins,
               groups.spread(ops::DivNoNan(g, groups.sum(ops::Cast(wins, g.abstract().dtype)))));
}

}  // namespace sporadic
