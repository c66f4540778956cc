#include <sporadic/internal/library_path.h>

#include <dlfcn.h>

#include "text/characters.h"
#include "text/regex_engine.h"

namespace sporadic::cpu {
namespace {

/// A call of RE2 costs several times what other work on a short string does.
constexpr int64_t kMatchCost = 4;

decltype(&SporadicNewRegex) LoadRegexEngine() {
  const auto path = LibraryPath().replace_filename("libsporadic-re2.so");
#ifdef RTLD_DEEPBIND
  // Sanitizers refuse a deep binding, so it is asked for only if the process has another ~RE2.
  const int binding = dlsym(RTLD_DEFAULT, "_ZN3re23RE2D1Ev") ? RTLD_DEEPBIND : 0;
#else
  const int binding = 0;
#endif
  void* const module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | binding);
  void* const entry = module ? dlsym(module, "SporadicNewRegex") : nullptr;
  if (!entry) Fail("cannot load the engine of regular expressions: {}", dlerror());
  return reinterpret_cast<decltype(&SporadicNewRegex)>(entry);
}

class RegexKernel : public KernelMod {
 public:
  void Init(const InitContext& context) override {
    static const auto new_regex = LoadRegexEngine();
    const auto& pattern = context.attr<std::string>("pattern");
    regex_.reset(new_regex(pattern));
    if (const std::string fault = regex_->Fault(); !fault.empty()) {
      Fail("pattern {} is malformed: {}", Excerpt(pattern), Excerpt(fault));
    }
  }

 protected:
  const Regex& regex() const { return *regex_; }

 private:
  std::unique_ptr<const Regex> regex_;
};

class FullMatch final : public RegexKernel {
 public:
  void Launch(KernelContext& context) const override {
    const Tensor& x = context.input(0);
    const auto match = [this, strings = Strings(x),
                        out = MutableData<bool>(context.AllocateOutput(0))](int64_t i) {
      out[i] = regex().MatchesAll(strings[i]);
    };
    ForEach(context, x.size(), match, kMatchCost * StringCostOf(x));
  }
};

/// It gives what `RE2::GlobalReplace` does, whose memory and time could not be limited.
class Replace final : public RegexKernel {
 public:
  void Init(const InitContext& context) override {
    RegexKernel::Init(context);
    rewrite_ = context.attr<std::string>("rewrite");
    is_global_ = context.attr<bool>("replace_global");
    if (const std::string fault = regex().FaultOfRewrite(rewrite_); !fault.empty()) {
      Fail("rewrite {} is malformed: {}", Excerpt(rewrite_), fault);
    }
    groups_ = 1 + regex().LastGroupOf(rewrite_);
  }

  void Launch(KernelContext& context) const override {
    const Tensor& x = context.input(0);
    WriteStrings(context, x.shape(), kMatchCost * StringCostOf(x),
                 [this, strings = Strings(x)](int64_t i, TextWriter& write) {
                   WriteReplaced(strings[i], write);
                 });
  }

 private:
  using Submatches = std::array<std::string_view, Regex::kMostGroups>;

  void WriteReplaced(std::string_view text, TextWriter& write) const {
    Submatches found;
    size_t done = 0;
    for (size_t last_end = text.npos; regex().Find(text, done, std::span(found).first(groups_));) {
      write.Beat(static_cast<int64_t>(text.size() - done));  // A search may read all the rest.
      const size_t start = found[0].data() - text.data();
      write(text.substr(done, start - done));
      done = start + found[0].size();
      if (done != last_end) {
        WriteRewrite(found, write);
        last_end = done;
        if (!is_global_) break;
      } else if (done < text.size()) {  // An empty match does not count right after another.
        const size_t step = RuneLength(text.substr(done));
        write(text.substr(done, step));
        done += step;
      } else {
        break;
      }
    }
    write(text.substr(done));
  }

  void WriteRewrite(const Submatches& found, TextWriter& write) const {
    for (std::string_view rest = rewrite_; !rest.empty(); rest.remove_prefix(2)) {
      const size_t escape = rest.find('\\');
      write(rest.substr(0, escape));
      if (escape == rest.npos) return;
      rest.remove_prefix(escape);
      write(rest[1] == '\\' ? "\\" : found[rest[1] - '0']);
    }
  }

  /// RE2 also takes a surrogate for a character.
  static size_t RuneLength(std::string_view text) {
    const bool is_three = text.size() > 2 && text[0] == '\xed' && ContinuesCharacter(text[1]) &&
                          ContinuesCharacter(text[2]);
    const Character first = FirstUtf8(text);
    return is_three ? 3 : first.code == Character::kMalformed ? 1 : first.bytes;
  }

  std::string_view rewrite_;
  bool is_global_ = true;
  int groups_ = 1;
};

const KernelRegistration kRegexKernels[] = {
    {kPrimRegexFullMatch, kCpu, MakeKernel<FullMatch>()},
    {kPrimRegexReplace, kCpu, MakeKernel<Replace>()},
};

}  // namespace
}  // namespace sporadic::cpu
