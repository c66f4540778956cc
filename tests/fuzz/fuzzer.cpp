#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "fuzz/targets.h"

/// libFuzzer's entry, for the target that SPORADIC_FUZZ_TARGET names.
// NOLINTNEXTLINE(*-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const char* const target = std::getenv("SPORADIC_FUZZ_TARGET");
  const std::string fault =
      target == nullptr ? "SPORADIC_FUZZ_TARGET is not set"
                        : sporadic::test::Fuzz(target, {reinterpret_cast<const char*>(data), size});
  if (fault.empty()) return 0;
  std::fprintf(stderr, "fault: %s\n", fault.c_str());
  std::abort();
}
