#include <sporadic/internal/json.h>
#include <sporadic/internal/message.h>
#include <sporadic/internal/parts.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "formats/arrays.h"
#include "formats/formats.h"

// Eight bytes that give the length of a header in JSON, that header, and the arrays' bytes.

namespace sporadic {
namespace {

constexpr uint64_t kLongestHeader = 100'000'000;  // The format's own limit.

struct DTypeCode {
  std::string_view code;
  DType dtype;
};

constexpr auto kDTypeCodes = std::to_array<DTypeCode>({{"BOOL", DType::kBool},
                                                       {"I8", DType::kInt8},
                                                       {"I16", DType::kInt16},
                                                       {"I32", DType::kInt32},
                                                       {"I64", DType::kInt64},
                                                       {"U8", DType::kUInt8},
                                                       {"U16", DType::kUInt16},
                                                       {"U32", DType::kUInt32},
                                                       {"U64", DType::kUInt64},
                                                       {"F16", DType::kFloat16},
                                                       {"BF16", DType::kBFloat16},
                                                       {"F32", DType::kFloat32},
                                                       {"F64", DType::kFloat64},
                                                       {"C64", DType::kComplex64}});

struct StoredArray {
  std::string name;
  std::string code;
  std::optional<DType> dtype = {};  // One that we lack does not keep the other arrays from us.
  Shape shape = {};
  int64_t begin = 0;
  int64_t end = 0;
};

StoredArray ParseStoredArray(const std::string& name, const Json& json, int64_t data_size) {
  AsObject(json, "it");
  StoredArray array{name, AsString(Member(json, "dtype"), "dtype")};
  for (const Json& dim : AsArray(Member(json, "shape"), "shape")) {
    array.shape.push_back(AsInteger(dim, "a dim"));
  }
  const Json::array_t& offsets = AsArray(Member(json, "data_offsets"), "data_offsets");
  if (offsets.size() != 2) Fail("data_offsets has {} elements; expected 2", offsets.size());
  array.begin = AsInteger(offsets[0], "an offset");
  array.end = AsInteger(offsets[1], "an offset");
  if (array.begin < 0 || array.begin > array.end || array.end > data_size) {
    Fail("data_offsets [{}, {}] is no range within the file's {} bytes of data", array.begin,
         array.end, data_size);
  }
  const auto* known = std::ranges::find(kDTypeCodes, array.code, &DTypeCode::code);
  if (known == kDTypeCodes.end()) return array;
  array.dtype = known->dtype;
  if (const int64_t size = Tensor::BufferSize(known->dtype, array.shape);
      size != array.end - array.begin) {
    Fail("{}{} takes {} bytes, but data_offsets gives it {}", known->dtype, array.shape, size,
         array.end - array.begin);
  }
  return array;
}

/// In the order of their bytes, which they must cover with no overlap and no gap.
std::vector<StoredArray> ParseStoredArrays(const Json& header, int64_t data_size) {
  std::vector<StoredArray> arrays;
  for (const auto& member : AsObject(header, "the header")) {
    if (member.first == "__metadata__") continue;
    arrays.push_back(Within("array " + Excerpt(member.first), [&] {
      return ParseStoredArray(member.first, member.second, data_size);
    }));
  }
  std::ranges::sort(arrays, {}, [](const auto& array) { return std::tie(array.begin, array.end); });
  int64_t covered = 0;
  for (const StoredArray& array : arrays) {
    if (array.begin != covered) {
      Fail("array {} starts at offset {}, not {}, so {}", Excerpt(array.name), array.begin, covered,
           array.begin < covered ? "it overlaps another" : "there is a gap");
    }
    covered = array.end;
  }
  if (covered != data_size) Fail("{} bytes follow the last array", data_size - covered);
  return arrays;
}

AnyTensor ReadSafetensors(Source& source, const TensorName& name, const PartialSpec& /*wanted*/) {
  uint64_t length = 0;
  source.Read(&length, sizeof length);
  const int64_t rest = source.size() - int64_t{sizeof length};
  if (length > kLongestHeader || std::cmp_greater(length, rest)) {
    Fail("it is not a safetensors file, or it is cut short: it states a header of {} bytes, {}",
         length, length > kLongestHeader ? "above the format's limit" : "and has fewer");
  }
  std::string text(length, '\0');
  source.Read(text.data(), std::ssize(text));
  const std::vector<StoredArray> arrays =
      ParseStoredArrays(Within("header", [&] { return ParseJson(text); }), rest - std::ssize(text));

  const StoredArray& array = arrays[ChooseArray(NamesOf(arrays, &StoredArray::name), name.array)];
  if (!array.dtype) {
    Fail("array {}: the dtype {} is not supported", Excerpt(array.name), Excerpt(array.code));
  }
  Tensor tensor = Tensor::Uninitialized(*array.dtype, array.shape);
  const std::span bytes(static_cast<uint8_t*>(tensor.mutable_data()), tensor.byte_size());
  source.Skip(array.begin);
  source.Read(bytes.data(), tensor.byte_size());
  if (array.dtype == DType::kBool) {
    std::ranges::replace_if(bytes, [](uint8_t byte) { return byte > 1; }, 1);
  }
  return tensor;
}

void WriteSafetensors(const Sink& sink, const AnyTensor& tensor) {
  const DType dtype = SpecOf(tensor).dtype;
  const auto* known = std::ranges::find(kDTypeCodes, dtype, &DTypeCode::dtype);
  if (known == kDTypeCodes.end()) Fail("a safetensors file cannot hold {}; use .npy", dtype);
  const Tensor dense = ToDense(tensor);
  std::string header =
      fmt::format(R"({{"tensor":{{"dtype":"{}","shape":[{}],"data_offsets":[0,{}]}}}})",
                  known->code, fmt::join(dense.shape(), ","), dense.byte_size());
  header.append(-header.size() % 8, ' ');  // Readers map the data, so it is aligned.
  const uint64_t length = header.size();
  sink({reinterpret_cast<const char*>(&length), sizeof length});
  sink(header);
  sink({static_cast<const char*>(dense.data()), static_cast<size_t>(dense.byte_size())});
}

}  // namespace

constinit const TensorFormat kSafetensorsFormat{.extension = ".safetensors",
                                                .is_text = false,
                                                .read = ReadSafetensors,
                                                .write = WriteSafetensors};

}  // namespace sporadic
