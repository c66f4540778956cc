#include <sporadic/internal/divider.h>
#include <sporadic/internal/set_operation.h>

#include <functional>
#include <vector>

#include "algorithms/counted.h"
#include "kernels.h"

namespace sporadic::cpu {
namespace {

using ops::SetOperation;

constexpr DTypeSet kIntegerMembers = dtypes::kSigned | DType::kUInt8 | DType::kUInt16;

/// Writes the result for `a` and `b` in ascending order, and returns its end. It reorders them.
template <class Member>
Member* CombineBySorting(SetOperation operation, std::span<Member> a, std::span<Member> b,
                         Member* out, Heartbeat<>& beat) {
  const auto is_less = [&](const Member& x, const Member& y) {
    beat();
    return x < y;
  };
  for (std::span<Member>* set : {&a, &b}) {
    std::ssize(*set) > kChunkSize ? std::ranges::sort(*set, is_less) : std::ranges::sort(*set);
    *set = {set->begin(), std::unique(set->begin(), set->end())};
  }
  switch (operation) {
    case SetOperation::kAMinusB: return std::ranges::set_difference(a, b, out).out;
    case SetOperation::kBMinusA: return std::ranges::set_difference(b, a, out).out;
    case SetOperation::kIntersection: return std::ranges::set_intersection(a, b, out).out;
    default: return std::ranges::set_union(a, b, out).out;
  }
}

uint64_t CombineWords(SetOperation operation, uint64_t a, uint64_t b) {
  switch (operation) {
    case SetOperation::kAMinusB: return a & ~b;
    case SetOperation::kBMinusA: return b & ~a;
    case SetOperation::kIntersection: return a & b;
    default: return a | b;
  }
}

/// The same; integers that lie close together need no sort, as bitmaps hold them.
int64_t* CombineSets(SetOperation operation, std::span<int64_t> a, std::span<int64_t> b,
                     int64_t* out, Heartbeat<>& beat) {
  constexpr uint64_t kMostWords = 512;
  constexpr uint64_t kWordsPerMember = 8;
  int64_t low = INT64_MAX;
  int64_t high = INT64_MIN;
  for (const std::span<int64_t> set : {a, b}) {
    for (const int64_t member : set)
      std::tie(low, high) = std::pair(std::min(low, member), std::max(high, member));
  }
  const uint64_t words = (static_cast<uint64_t>(high) - static_cast<uint64_t>(low)) / 64 + 1;
  if (words > std::min<uint64_t>(kMostWords, kWordsPerMember * (a.size() + b.size()))) {
    return CombineBySorting(operation, a, b, out, beat);
  }
  using Bitmap = std::array<uint64_t, kMostWords>;
  const auto mark = [=](std::span<const int64_t> set, Bitmap& bits) {
    std::fill_n(bits.begin(), words, 0);
    for (const int64_t member : set)
      bits[(member - low) >> 6] |= uint64_t{1} << ((member - low) & 63);
  };
  Bitmap in_a;
  Bitmap in_b;
  mark(a, in_a);
  mark(b, in_b);
  for (int64_t w = 0; std::cmp_less(w, words); ++w) {
    for (uint64_t word = CombineWords(operation, in_a[w], in_b[w]); word != 0; word &= word - 1) {
      *out++ = low + (w * 64 + std::countr_zero(word));
    }
  }
  return out;
}

std::string_view* CombineSets(SetOperation operation, std::span<std::string_view> a,
                              std::span<std::string_view> b, std::string_view* out,
                              Heartbeat<>& beat) {
  return CombineBySorting(operation, a, b, out, beat);
}

/// Copies the elements of a tensor, from its `first` in some order on, to fill `members`.
template <class Member>
using MemberReader = std::function<void(int64_t first, std::span<Member> members)>;

template <class Member>
MemberReader<Member> ReaderOf(const Tensor& tensor, Order order) {
  const auto read = [=](auto elements) -> MemberReader<Member> {
    return [=](int64_t first, std::span<Member> members) {
      for (Member& member : members) member = Member{elements[order[first++]]};
    };
  };
  if constexpr (std::is_same_v<Member, std::string_view>) {
    return read(Strings(tensor));
  } else {
    return Dispatch<kIntegerMembers>(tensor.dtype(),
                                     [&]<class T>() { return read(Data<T>(tensor)); });
  }
}

/// The groups that can have a result: which values of x2 each has, and where it is.
struct SetGroups {
  Groups of_x2;
  std::function<void(int64_t group, int64_t* coordinates)> locate;
};

/// Every group of `x1`, in row-major order, for which it must have elements.
std::function<void(int64_t, int64_t*)> RowMajorGroups(const Shape& shape) {
  return [dividers = std::vector<Divider>(shape.begin(), shape.end() - 1)](uint64_t group,
                                                                           int64_t* coordinates) {
    for (size_t d = dividers.size(); d-- > 0;) {
      const auto [quotient, remainder] = dividers[d](group);
      coordinates[d] = remainder;
      group = quotient;
    }
  };
}

class SetKernel : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    operation_ = ParseSetOperation(context.attr<std::string>("set_operation"));
    validates_ = context.attr<bool>("validate_indices");
  }

 protected:
  bool validates() const { return validates_; }

  void Combine(KernelContext& context, const Tensor& x2_values, const SetGroups& groups) const {
    if (x2_values.dtype() == DType::kString)
      return CombineAs<std::string_view>(context, x2_values, groups);
    CombineAs<int64_t>(context, x2_values, groups);
  }

 private:
  template <class Member>
  void CombineAs(KernelContext& context, const Tensor& x2_values, const SetGroups& groups) const {
    const Tensor& x1 = context.input(0);
    const int64_t width = x1.dim(x1.rank() - 1);
    const Pointers b_pointers = groups.of_x2.pointers;
    const MemberReader<Member> read_a = ReaderOf<Member>(x1, {});
    const MemberReader<Member> read_b = ReaderOf<Member>(x2_values, groups.of_x2.order);

    // Each result is first written where there is room for the sets that it can draw on.
    const bool draws_on_a = operation_ != SetOperation::kBMinusA;
    const bool draws_on_b = !draws_on_a || operation_ == SetOperation::kUnion;
    const auto room = [=](int64_t g) {
      return (draws_on_a ? g * width : 0) + (draws_on_b ? b_pointers[g] : 0);
    };
    Member* const results = context.Scratch<Member>(room(groups.of_x2.size())).data();
    const std::span<int64_t> pointers = context.Scratch<int64_t>(std::ssize(b_pointers));
    const Pointers both = Tabulate<int64_t>(context, std::ssize(b_pointers),
                                            [=](int64_t g) { return g * width + b_pointers[g]; });
    ForEachRowRange(context, both, [&](int64_t first, Pointers own) {
      CountedVector<Member> members(context.working_memory());
      Heartbeat beat(context);
      for (int64_t g = first; g < first + RowCount(own); ++g) {
        members.resize(both[g + 1] - both[g]);
        const std::span<Member> a = std::span(members).first(width);
        const std::span<Member> b = std::span(members).subspan(width);
        read_a(g * width, a);
        read_b(b_pointers[g], b);
        Member* const result = results + room(g);
        pointers[g] = CombineSets(operation_, a, b, result, beat) - result;
      }
    });
    ScanToPointers(context, pointers);

    SetPositions(context, pointers, groups);
    const auto copy_results = [&]<class T>(T* out) {
      ForEachEntry(context, pointers, [=](int64_t g, int64_t i) {
        out[i] = static_cast<T>(results[room(g) + i - pointers[g]]);
      });
    };
    if constexpr (std::is_same_v<Member, std::string_view>) {
      WriteElements<Member>(context, 1, {pointers.back()}, copy_results);
    } else {
      Dispatch<dtypes::kUnsigned>(SummedAs(x1.dtype()), [&]<class T>() {
        WriteElements<T>(context, 1, {pointers.back()}, copy_results);
      });
    }
  }

  static void SetPositions(KernelContext& context, Pointers pointers, const SetGroups& groups) {
    Shape dims = context.input(0).shape();
    dims[dims.rank() - 1] = LongestRow(context, pointers);
    SetDims(context, 2, dims);
    auto* const out =
        MutableData<int64_t>(context.AllocateOutput(0, {pointers.back(), dims.rank()}));
    DispatchRank(dims.rank(), [&](auto rank) {
      ForEachRun(context, pointers,
                 [&groups, pointers, rank, out](int64_t g, int64_t begin, int64_t end) {
                   groups.locate(g, out + begin * rank);
                   for (int64_t i = begin; i < end; ++i) {
                     for (int64_t d = 0; d + 1 < rank; ++d)
                       out[i * rank + d] = out[begin * rank + d];
                     out[(i + 1) * rank - 1] = i - pointers[g];
                   }
                 });
    });
  }

  SetOperation operation_ = SetOperation::kAMinusB;
  bool validates_ = true;
};

class DenseToDense final : public SetKernel {
 public:
  void Launch(KernelContext& context) const override {
    const auto [x1, x2] = context.inputs<2>();
    const Tensor& larger = x1.size() > x2.size() ? x1 : x2;
    const int64_t count = larger.size() == 0 ? 0 : larger.size() / larger.dim(x1.rank() - 1);
    const Pointers pointers = Tabulate<int64_t>(
        context, count + 1, [width = x2.dim(x2.rank() - 1)](int64_t g) { return g * width; });
    Combine(context, x2, {{pointers, {}}, count > 0 ? RowMajorGroups(x1.shape()) : nullptr});
  }
};

class DenseToSparse final : public SetKernel {
 public:
  void Launch(KernelContext& context) const override {
    const Tensor& x1 = context.input(0);
    const Coordinates x2 = CheckedCoo(context, 1);
    if (validates()) CheckCanonical(context, "x2_indices", x2);
    const int64_t axes = x2.rank - 1;
    const Shape outer = Leading(DimsIn(context.input(3)), axes);
    if (x1.size() > 0) {
      const Groups all =
          GroupByKey(context, RowMajorOffsets(context, x2, outer), x1.size() / x1.dim(axes));
      return Combine(context, context.input(2), {all, RowMajorGroups(x1.shape())});
    }
    // Empty sets take no memory, so there may be any number of groups: only those of x2 count.
    const Groups used = FindRuns(context, x2, outer);
    const auto locate = [&](int64_t g, int64_t* coordinates) {
      std::copy_n(x2[used.first(g)], axes, coordinates);
    };
    Combine(context, context.input(2), {used, locate});
  }
};

const KernelRegistration kSetOperationsKernels[] = {
    {kPrimDenseToDenseSetOperation, kCpu, MakeKernel<DenseToDense>()},
    {kPrimDenseToSparseSetOperation, kCpu, MakeKernel<DenseToSparse>()},
};

}  // namespace
}  // namespace sporadic::cpu
