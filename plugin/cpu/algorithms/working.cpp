#include "algorithms/working.h"

namespace sporadic::cpu {
namespace {

template <class From, class To>
void ConvertElements(const void* from, void* to, int64_t count) {
  const auto* in = static_cast<const From*>(from);
  auto* out = static_cast<To*>(to);
  for (int64_t i = 0; i < count; ++i) out[i] = Convert<To>(static_cast<Working<From>>(+in[i]));
}

}  // namespace

ConvertFunction ChooseConvert(DType from, DType to) {
  return Dispatch<kRealOrBool>(from, [&]<class From>() -> ConvertFunction {
    if constexpr (std::is_same_v<From, Working<From>>) {
      return Dispatch<kRealOrBool>(
          to, []<class To>() -> ConvertFunction { return ConvertElements<From, To>; });
    } else {
      return ConvertElements<From, Working<From>>;
    }
  });
}

void ConvertAll(KernelContext& context, const Tensor& from, Tensor& to) {
  const ConvertFunction convert = ChooseConvert(from.dtype(), to.dtype());
  char* const out = MutableData<char>(to);
  ForEachChunk(context, from.size(), [&](int64_t begin, int64_t end) {
    convert(Data<char>(from) + begin * SizeOf(from.dtype()), out + begin * SizeOf(to.dtype()),
            end - begin);
  });
}

}  // namespace sporadic::cpu
