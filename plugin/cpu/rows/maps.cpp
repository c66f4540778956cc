#include "rows/maps.h"

#include <sporadic/internal/elementwise.h>
#include <sporadic/ops.h>

#include <ranges>

#include "algorithms/hash_tables.h"
#include "rows/builder.h"
#include "rows/layers.h"
#include "simd/functions.h"
#include "text/hashes.h"

// The operators that take each element alone.

namespace sporadic::cpu {
namespace {

using Operands = std::array<const void*, 3>;
using ElementLoop = std::function<void(const Operands& in, void* out, int64_t count)>;

DType DTypeOfInput(const CNode& node, size_t index) {
  return node.inputs[index][0].abstract().dtype;
}

template <class T>
const T* As(const void* elements) {
  return static_cast<const T*>(elements);
}

/// Declares the first `count` inputs. If one has a mask, the others have the same or are scalars.
std::optional<Shape> AdmitElements(RowTrace& trace, size_t count) {
  const auto inputs = trace.node().inputs | std::views::take(count) | std::views::join;
  Value& mask = trace.traced().mask;
  for (const Value x : inputs) mask = mask.defined() ? mask : trace.MaskOf(x);
  for (const Value x : inputs) {
    const bool is_scalar = x.abstract().shape.rank() == 0;
    if (!(mask.defined() ? trace.Rows(x, mask) || (is_scalar && trace.Shared(x))
                         : trace.RowsOrShared(x)))
      return std::nullopt;
  }
  return trace.InferredShape();
}

/// Runs `loop` on the operands, broadcast to the result. A constant is repeated for some rows, so
/// that short rows share a call.
RowsRef EmitElements(RowBuilder& builder, const RowNode& traced, size_t count, int64_t cost,
                     const ElementLoop& loop) {
  const Shape shape = traced.layout.row();
  const int64_t width = shape.size();
  const int64_t group = CeilDiv(256, width);
  std::vector<std::pair<RowsRef, int64_t>> inputs;
  for (const Value x : traced.node->inputs | std::views::take(count) | std::views::join) {
    RowView& own = builder.View(x);
    RowView stretched = own.size() == width ? RowView() : own.BroadcastTo(shape);
    RowView& view = own.size() == width ? own : stretched;
    const std::optional<RowsRef> repeated = builder.Repeated(view, group);
    inputs.emplace_back(repeated       ? *repeated
                        : width >= 256 ? builder.InOrder(view)
                                       : builder.Adjacent(view),
                        StoredSize(view.dtype));
  }
  const RowsRef out = builder.Result();
  const int64_t size = StoredSize(traced.node->output().abstract().dtype);
  const bool is_one_call =
      std::ranges::all_of(inputs, [&](auto x) { return x.first.step == width; });
  builder.Emit(CeilDiv(width * cost, 8), [=](const RowBlock& block) {
    const int64_t rows = is_one_call ? block.rows : group;
    for (int64_t row = 0; row < block.rows; row += rows) {
      Operands in{};
      for (size_t i = 0; i < inputs.size(); ++i)
        in[i] = block.Bytes(inputs[i].first, inputs[i].second)[row];
      loop(in, block.Bytes(out, size)[row], std::min(rows, block.rows - row) * width);
    }
  });
  return out;
}

AppliedFunction AppliedBy(const CNode& node) {
  return FunctionOf(node, FindElementwise(node.primitive)->function);
}

/// Whether a function of integers can refuse nothing, and cannot overflow int32.
bool IsPlainOnIntegers(const CNode& node) {
  const Function function = AppliedBy(node).function;
  if (Divides(function)) {
    const Tensor* const divisor = ConstantOf(node.inputs[1][0]);
    return divisor != nullptr && divisor->size() == 1 && divisor->integer(0) > 0;
  }
  return CannotOverflow(function) ||
         (function != Function::kPow && DTypeOfInput(node, 0) == DType::kInt64);
}

std::optional<Shape> AdmitFunction(RowTrace& trace) {
  const CNode& node = trace.node();
  const DType dtype = DTypeOfInput(node, 0);
  const Function function = AppliedBy(node).function;
  if (dtypes::kIndex.contains(dtype) ? !IsPlainOnIntegers(node) : IsBitwise(function))
    return std::nullopt;
  return AdmitElements(trace, node.inputs.size());
}

/// From a working type to how the dtype `to` is stored.
template <class From>
MapFunction Conversion(DType to) {
  return Dispatch<kRowDTypes - DType::kString>(to, []<class To>() -> MapFunction {
    return [](const void* in, const void* /*unused*/, void* out, int64_t count) {
      using Stored = ElementOf<StoredDType(DTypeOf<To>())>;
      for (int64_t i = 0; i < count; ++i)
        static_cast<Stored*>(out)[i] = Convert<To>(As<From>(in)[i]);
    };
  });
}

ElementLoop LoopOfFunction(const CNode& node) {
  const auto [function, number] = AppliedBy(node);
  const DType working = StoredDType(DTypeOfInput(node, 0));
  const DType result = node.output().abstract().dtype;
  if (working == DType::kString) {
    return [if_equal = function == Function::kEqual](const Operands& in, void* out, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        const bool is_equal = As<std::string_view>(in[0])[i] == As<std::string_view>(in[1])[i];
        static_cast<float*>(out)[i] = is_equal == if_equal ? 1 : 0;
      }
    };
  }
  const MapFunction map = ChooseMap(function, working);
  if (!number && node.primitive != kPrimCast && StoredDType(result) == working) {
    return [map](const Operands& in, void* out, int64_t count) {
      map(in[0], in[1] != nullptr ? in[1] : in[0], out, count);
    };
  }
  constexpr int64_t kAtOnce = 256;
  const MapFunction convert =
      working == DType::kInt64 ? Conversion<int64_t>(result) : Conversion<float>(result);
  const std::vector<float> numbers(number ? kAtOnce : 0, static_cast<float>(number.value_or(0)));
  return [=, from = SizeOf(working), to = StoredSize(result)](const Operands& in, void* out,
                                                              int64_t count) {
    std::array<int64_t, kAtOnce> mapped;
    for (int64_t i = 0; i < count; i += kAtOnce) {
      const char* const second = As<char>(in[in[1] != nullptr ? 1 : 0]) + i * from;
      map(As<char>(in[0]) + i * from,
          numbers.empty() ? static_cast<const void*>(second) : numbers.data(), mapped.data(),
          std::min(kAtOnce, count - i));
      convert(mapped.data(), nullptr, static_cast<char*>(out) + i * to,
              std::min(kAtOnce, count - i));
    }
  };
}

void BuildFunction(RowBuilder& builder, const RowNode& traced) {
  const CNode& node = *traced.node;
  const Function function = AppliedBy(node).function;
  if (TryJoinLayer(builder, traced, function)) return;
  EmitElements(builder, traced, node.inputs.size(), IsTranscendental(function) ? 8 : 1,
               LoopOfFunction(node));
}

template <class T>
void ChooseEach(const Operands& in, void* out, int64_t count) {
  for (int64_t i = 0; i < count; ++i)
    static_cast<T*>(out)[i] = As<T>(in[As<float>(in[0])[i] != 0 ? 1 : 2])[i];
}

void BuildSelect(RowBuilder& builder, const RowNode& traced) {
  const auto of_floats = [choose = builder.lines().choose](const Operands& in, void* out,
                                                           int64_t count) {
    choose(As<float>(in[0]), As<float>(in[1]), As<float>(in[2]), static_cast<float*>(out), count);
  };
  const DType stored = StoredDType(DTypeOfInput(*traced.node, 1));
  EmitElements(builder, traced, 3, 2,
               stored == DType::kFloat32 ? ElementLoop(of_floats)
               : stored == DType::kInt64 ? ChooseEach<int64_t>
                                         : ChooseEach<std::string_view>);
}

std::optional<Shape> AdmitAssert(RowTrace& trace) {
  if (!trace.Rows(trace.input(1)) || !trace.RowsOrShared(trace.input(0))) return std::nullopt;
  return trace.shape(trace.input(1));
}

void BuildAssert(RowBuilder& builder, const RowNode& traced) {
  RowView& condition = builder.View(traced.node->inputs[0][0]);
  builder.Emit(condition.size() / 4, [truths = builder.InOrder(condition),
                                      width = condition.size()](const RowBlock& block) {
    for (int64_t row = 0; row < (truths.step == 0 ? 1 : block.rows); ++row) {
      const float* const own = block.Of<const float>(truths)[row];
      if (std::count(own, own + width, 0.F) > 0) throw FallBackToNodes();
    }
  });
  builder.Set(builder.View(traced.node->inputs[1][0]));
}

/// `x[mask]`, as `tf.sparse.from_dense` gives the values.
std::optional<Shape> AdmitMasking(RowTrace& trace) {
  const CNode* const places = trace.Producer(trace.input(1), kPrimNonZero);
  if (places == nullptr || DTypeOfInput(*places, 0) != DType::kBool) return std::nullopt;
  const Value mask = places->inputs[0][0];
  if (!trace.Rows(trace.input(0)) || !trace.Rows(mask) ||
      *trace.layout(mask) != *trace.layout(trace.input(0)))
    return std::nullopt;
  trace.Absorb(*places);
  trace.traced().mask = mask;
  return trace.shape(mask);
}

template <class Key>
EntryMap MapOfVocabulary(const CNode& node, const Memory& memory) {
  const Tensor& keys = *ConstantOf(node.inputs[1][0]);
  const Tensor& values = *ConstantOf(node.inputs[2][0]);
  auto found = std::make_shared<KeyPositions<Key>>(keys.size(), memory);
  for (int64_t i = 0; i < keys.size(); ++i) {
    Key key;
    ReadAsStored(keys, i, 1, &key);
    found->try_emplace(key, values.integer(i));
  }
  return [found, missing = ConstantOf(node.inputs[3][0])->integer(0)](const void* in, void* out,
                                                                      int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      const auto entry = found->find(As<Key>(in)[i]);
      static_cast<int64_t*>(out)[i] = entry != found->end() ? entry->second : missing;
    }
  };
}

template <class T>
EntryMap MapOfBoundaries(const CNode& node) {
  const auto& given = std::get<std::vector<double>>(node.attrs.at("boundaries"));
  return [boundaries = std::vector<float>(given.begin(), given.end())](const void* in, void* out,
                                                                       int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      static_cast<int64_t*>(out)[i] =
          std::ranges::upper_bound(boundaries, static_cast<float>(As<T>(in)[i])) -
          boundaries.begin();
    }
  };
}

void BuildEntryMap(RowBuilder& builder, const RowNode& traced) {
  EmitElements(builder, traced, 1, 200,
               [map = MakeEntryMap(*traced.node, builder.memory())](
                   const Operands& in, void* out, int64_t count) { map(in[0], out, count); });
}

const bool kRowFunctions = [] {
  for (const ElementwiseOperator& op : kElementwiseOperators) {
    const RowRegistration registration({*op.primitive},
                                       {AdmitFunction, FollowBroadcast, BuildFunction});
  }
  return true;
}();

const RowRegistration kRowMaps[] = {
    {{kPrimSelect},
     {[](RowTrace& trace) { return AdmitElements(trace, 3); }, FollowBroadcast, BuildSelect}},
    {{kPrimAssert},
     {AdmitAssert,
      [](const RowTrace& trace, const Shape& /*result*/) {
        return std::optional(*trace.layout(trace.input(1)));
      },
      BuildAssert}},
    {{kPrimGatherNd},
     {AdmitMasking, FollowBroadcast,
      [](RowBuilder& builder, const RowNode& traced) {
        builder.Set(builder.View(traced.node->inputs[0][0]));
      }}},
    {{kPrimStringToHashBucketFast, kPrimStringHash, kPrimBucketize, kPrimLookup},
     {[](RowTrace& trace) {
        return IsEntryMap(trace.node()) ? AdmitElements(trace, 1) : std::nullopt;
      },
      FollowBroadcast, BuildEntryMap}},
};

}  // namespace

bool IsEntryMap(const CNode& node) {
  // The node's own kernel has the vocabulary too.
  constexpr int64_t kLargestVocabulary = 1 << 17;
  if (node.primitive == kPrimStringToHashBucketFast || node.primitive == kPrimStringHash)
    return true;
  if (node.primitive == kPrimBucketize) return kRowDTypes.contains(DTypeOfInput(node, 0));
  const auto is_small = [](const Argument& part) {
    return ConstantOf(part[0]) != nullptr && ConstantOf(part[0])->size() <= kLargestVocabulary;
  };
  return node.primitive == kPrimLookup && dtypes::kIndex.contains(DTypeOfInput(node, 2)) &&
         std::ranges::all_of(node.inputs | std::views::drop(1), is_small);
}

EntryMap MakeEntryMap(const CNode& node, const Memory& memory) {
  const bool takes_integers = dtypes::kIndex.contains(DTypeOfInput(node, 0));
  if (node.primitive == kPrimLookup)
    return takes_integers ? MapOfVocabulary<int64_t>(node, memory)
                          : MapOfVocabulary<std::string_view>(node, memory);
  if (node.primitive == kPrimBucketize)
    return takes_integers ? MapOfBoundaries<int64_t>(node) : MapOfBoundaries<float>(node);
  return [bucket_of = StringBuckets(node)](const void* in, void* out, int64_t count) {
    std::transform(As<std::string_view>(in), As<std::string_view>(in) + count,
                   static_cast<int64_t*>(out), bucket_of);
  };
}

}  // namespace sporadic::cpu
