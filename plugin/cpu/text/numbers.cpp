#include "text/numbers.h"

#include <cstdio>

// Between numbers and their spellings.

namespace sporadic::cpu {
namespace {

void ParseStrings(KernelContext& context) {
  constexpr DTypeSet kParsed =
      dtypes::kIndex | DType::kUInt32 | DType::kUInt64 | DType::kFloat32 | DType::kFloat64;
  const Tensor& x = context.input(0);
  Tensor& result = context.AllocateOutput(0);
  Dispatch<kParsed>(result.dtype(), [&]<class T>() {
    const auto parse = [&x, strings = Strings(x), out = MutableData<T>(result)](int64_t i) {
      const std::optional<T> number = ParseNumber<T>(strings[i]);
      if (!number)
        Fail("{} = {} is no {}", NameAtPosition("x", x.shape(), i), Excerpt(strings[i]),
             DTypeOf<T>());
      out[i] = *number;
    };
    ForEach(context, x.size(), parse, kStringCost);
  });
}

class SpellNumbers final : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    const auto& fill = context.attr<std::string>("fill");
    width_ = static_cast<int>(std::max<int64_t>(context.attr<int64_t>("width"), 0));
    precision_ = static_cast<int>(context.attr<int64_t>("precision"));
    is_plain_ = width_ == 0 && fill.empty();
    const bool is_shortest = context.attr<bool>("shortest");
    const bool is_scientific = context.attr<bool>("scientific");
    style_ = is_shortest     ? std::chars_format::general
             : is_scientific ? std::chars_format::scientific
                             : std::chars_format::fixed;
    const DType dtype = context.node().inputs[0][0].abstract().dtype;
    format_ = fmt::format("%{}*.*{}", fill,
                          dtypes::kSigned.contains(dtype)     ? "jd"
                          : dtypes::kUnsigned.contains(dtype) ? "ju"
                          : is_shortest                       ? "g"
                          : is_scientific                     ? "e"
                                                              : "f");
  }

  void Launch(KernelContext& context) const override {
    const Tensor& x = context.input(0);
    Dispatch<dtypes::kNumeric | DType::kBool>(x.dtype(), [&]<class T>() {
      const auto spell = [&, in = Data<T>(x)](int64_t i, TextWriter& write) {
        if constexpr (std::is_same_v<T, bool>) {
          write(in[i] ? "true" : "false");
        } else if constexpr (ComplexElement<T>) {
          write("(");
          Spell(double{in[i].real()}, write);
          write(",");
          Spell(double{in[i].imag()}, write);
          write(")");
        } else if constexpr (std::is_integral_v<T>) {
          Spell(std::conditional_t<std::is_signed_v<T>, intmax_t, uintmax_t>{in[i]}, write);
        } else {
          Spell(double{in[i]}, write);
        }
      };
      WriteStrings(context, x.shape(), kStringCost, spell);
    });
  }

 private:
  template <class T>
  void Spell(T number, TextWriter& write) const {
    std::array<char, 2 * kWidest> room;  // A double has up to 309 digits before its point.
    char* const begin = room.data();
    if (!is_plain_) {
      const locale_t before = uselocale(LocaleOfC());
      const int length = snprintf(begin, room.size(), format_.c_str(), width_, precision_, number);
      uselocale(before);
      if (length < 0) throw std::bad_alloc();
      write({begin, begin + length});
    } else if constexpr (std::is_integral_v<T>) {
      write({begin, std::to_chars(begin, begin + room.size(), number).ptr});
    } else {
      const int digits = precision_ < 0 ? 6 : precision_;
      write({begin, std::to_chars(begin, begin + room.size(), number, style_, digits).ptr});
    }
  }

  int width_ = 0;
  int precision_ = -1;
  bool is_plain_ = true;  // It then needs no `printf`, which is slow.
  std::chars_format style_ = std::chars_format::fixed;
  std::string format_;
};

const KernelRegistration kSpellingKernels[] = {
    {kPrimStringToNumber, kCpu, MakeKernel(ParseStrings)},
    {kPrimAsString, kCpu, MakeKernel<SpellNumbers>()},
};

}  // namespace
}  // namespace sporadic::cpu
