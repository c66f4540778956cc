#include <sporadic/dtype.h>
#include <sporadic/internal/message.h>

#include <algorithm>
#include <array>

namespace sporadic {
namespace {

struct DTypeInfo {
  std::string_view name;
  int64_t size;
};

constexpr std::array<DTypeInfo, dtypes::kAll.size()> kInfo{{
    {"bool", 1},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"float16", 2},
    {"bfloat16", 2},
    {"float32", 4},
    {"float64", 8},
    {"complex64", 8},
    {"complex128", 16},
    {"string", 8},
}};

}  // namespace

std::string ToString(DType dtype) { return std::string(kInfo.at(static_cast<size_t>(dtype)).name); }

std::string ToString(DTypeSet set) {
  if (set.bits == dtypes::kAll.bits) return "any dtype";
  std::vector<std::string> names;
  for (; set.size() > 0; set = set - set.first()) names.push_back(ToString(set.first()));
  return Alternatives(names);
}

DType ParseDType(std::string_view name) {
  const auto* found = std::ranges::find(kInfo, name, &DTypeInfo::name);
  if (found == kInfo.end()) FailUnknown("dtype", name, NamesOf(kInfo, &DTypeInfo::name));
  return static_cast<DType>(found - kInfo.begin());
}

int64_t SizeOf(DType dtype) { return kInfo.at(static_cast<size_t>(dtype)).size; }

}  // namespace sporadic
