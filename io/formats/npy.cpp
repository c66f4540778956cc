#include "formats/npy.h"

#include <sporadic/internal/message.h>
#include <sporadic/internal/string_writer.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include "file.h"
#include "formats/formats.h"
#include "limits_in_force.h"
#include "number.h"

namespace sporadic {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr int64_t kHighestRank = 64;  // NumPy's own limit.

struct Header {
  std::string descr;
  bool fortran_order = false;
  Shape shape = Shape::Unknown();
};

/// Reads the Python literal {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header Parse() {
    Header header;
    Expect("{");
    while (!Accept("}")) {
      const std::string_view key = String();
      Expect(":");
      if (key == "descr") {
        if (Accept("[")) Fail("arrays of records are not supported");
        header.descr = String();
      } else if (key == "fortran_order") {
        header.fortran_order = Accept("True");
        if (!header.fortran_order) Expect("False");
      } else if (key == "shape") {
        header.shape = Tuple();
      } else {
        FailUnknown("key", key, {"descr", "fortran_order", "shape"});
      }
      Accept(",");
    }
    if (header.descr.empty() || !header.shape.has_rank()) Fail("descr or shape is missing");
    return header;
  }

 private:
  bool Accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void Expect(std::string_view token) {
    if (!Accept(token)) Fail("expected {} at {}", token, Excerpt(rest_));
  }

  std::string_view String() {
    const std::string_view quote = Accept("\"") ? "\"" : "'";
    if (quote == "'") Expect(quote);
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    rest_.remove_prefix(text.size());
    Expect(quote);
    return text;
  }

  Shape Tuple() {
    Shape shape;
    Expect("(");
    while (!Accept(")")) {
      int64_t dim = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), dim);
      if (error != std::errc() || dim < 0) Fail("expected a dim at {}", Excerpt(rest_));
      if (shape.rank() == kHighestRank) Fail("the rank is above {}", kHighestRank);
      shape.push_back(dim);
      rest_.remove_prefix(end - rest_.data());
      Accept("L");  // Python 2 wrote it.
      Accept(",");
    }
    return shape;
  }

  std::string_view rest_;
};

/// Such as "f4". Not for strings.
std::string CodeOf(DType dtype) {
  if (dtype == DType::kBFloat16) return "V2";
  const char kind = dtype == DType::kBool ? 'b' : ToString(dtype)[0];
  return fmt::format("{}{}", kind, SizeOf(dtype));
}

/// How one element is stored.
struct Item {
  DType dtype;
  int64_t size;
  int64_t word_size;  // Of the units that have a byte order; 4 in a string means UTF-32.
};

Item ParseItem(std::string_view descr) {
  const std::string_view code = descr.substr(std::min<size_t>(descr.find_first_not_of("<>|="), 1));
  if (code.starts_with('S') || code.starts_with('U')) {
    const int64_t word_size = code[0] == 'U' ? 4 : 1;
    const auto length = FromNumber<uint32_t>(ParseNumber(code.substr(1), DType::kUInt32));
    if (length > 0) return {DType::kString, length * word_size, word_size};
  }
  // Without a byte order, two raw bytes are not the bfloat16 of ml_dtypes.
  for (DTypeSet set = kFixedSizeDTypes; set.size() > 0 && descr != "|V2"; set = set - set.first()) {
    const DType dtype = set.first();
    if (CodeOf(dtype) == code) {
      return {dtype, SizeOf(dtype), SizeOf(dtype) / (code[0] == 'c' ? 2 : 1)};
    }
  }
  Fail("the dtype {} is not supported{}", Excerpt(descr),
       code.starts_with('O') ? ": it holds pickled objects; save it with a numeric or string dtype"
                             : "");
}

/// `bytes` holds elements of `item_size` whose first dim runs fastest.
Tensor ToRowMajor(const Tensor& bytes, const Shape& shape, int64_t item_size) {
  Tensor result = Tensor::Uninitialized(bytes.dtype(), bytes.shape());
  const auto* from = static_cast<const std::byte*>(bytes.data());
  auto* to = static_cast<std::byte*>(result.mutable_data());
  const int64_t count = shape.size();
  for (int64_t i = 0; i < count; ++i) {
    int64_t rest = i;
    int64_t offset = 0;
    for (const int64_t dim : shape) {
      offset = offset * dim + rest % dim;
      rest /= dim;
    }
    std::copy_n(from + i * item_size, item_size, to + offset * item_size);
  }
  return result;
}

/// Rewrites each item of UTF-32 as UTF-8, which is never longer, and pads it with zeros.
void ToUtf8InPlace(std::span<char> bytes, int64_t item_size) {
  for (int64_t at = 0; at < std::ssize(bytes); at += item_size) {
    const std::span item = bytes.subspan(at, item_size);
    const auto text = ToUtf8({reinterpret_cast<const char32_t*>(item.data()), item.size() / 4});
    if (!text) Fail("element {} is not valid Unicode", at / item_size);
    std::fill(std::ranges::copy(*text, item.begin()).out, item.end(), '\0');
  }
}

Tensor DecodeStrings(Tensor body, const Item& item, const Shape& shape) {
  const std::span bytes(static_cast<char*>(body.mutable_data()), body.size());
  if (item.word_size == 4) ToUtf8InPlace(bytes, item.size);
  const auto unpadded = [&](int64_t i) {
    const std::string_view text(bytes.data() + i * item.size, item.size);
    return text.substr(0, text.find_last_not_of('\0') + 1);
  };
  const int64_t count = shape.size();
  int64_t total = 0;
  for (int64_t i = 0; i < count; ++i) total += std::ssize(unpadded(i));
  StringWriter strings(shape, total);
  for (int64_t i = 0; i < count; ++i) strings.Set(i, unpadded(i));
  return std::move(strings).Finish();
}

Tensor DecodeBody(Source& source, const Header& header, int64_t body_size) {
  const Item item = ParseItem(header.descr);
  const int64_t needed = Shape{header.shape.size(), item.size}.size();
  if (needed != body_size) {
    Fail("the header's {}{} takes {} bytes, but {} follow it", item.dtype, header.shape, needed,
         body_size);
  }
  const bool is_text = item.dtype == DType::kString;
  constexpr int64_t kFewestMappedBytes = 1 << 16;
  const bool is_as_stored =
      !is_text && item.dtype != DType::kBool && header.descr[0] != '>' && !header.fortran_order;
  if (LimitsInForce::Current().map && is_as_stored && needed >= kFewestMappedBytes) {
    if (auto bytes = source.MapRest(needed))
      return Tensor::Adopt(item.dtype, header.shape, std::move(bytes), HostMemory());
  }
  Tensor body = is_text ? Tensor::Uninitialized(DType::kUInt8, {needed})
                        : Tensor::Uninitialized(item.dtype, header.shape);
  const std::span bytes(static_cast<uint8_t*>(body.mutable_data()), needed);
  source.Read(bytes.data(), needed);
  for (int64_t at = 0; header.descr[0] == '>' && at < needed; at += item.word_size) {
    std::ranges::reverse(bytes.subspan(at, item.word_size));
  }
  if (item.dtype == DType::kBool) {
    std::ranges::replace_if(bytes, [](uint8_t byte) { return byte > 1; }, 1);
  }
  if (header.fortran_order) body = ToRowMajor(body, header.shape, item.size);
  return is_text ? DecodeStrings(std::move(body), item, header.shape) : body;
}

/// As NumPy's text where all strings are UTF-8, and otherwise as its bytes.
std::pair<std::string, Tensor> EncodeStrings(const Tensor& tensor) {
  std::vector<std::string> as_text;
  std::vector<std::string> as_bytes;
  bool is_text = true;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (tensor.string(i).ends_with('\0')) {
      Fail("element {} ends in a zero byte, which .npy would drop; use .json", i);
    }
    as_bytes.emplace_back(tensor.string(i));
    const auto text = is_text ? ToUtf32(tensor.string(i)) : std::nullopt;
    is_text = text.has_value();
    if (text) as_text.emplace_back(reinterpret_cast<const char*>(text->data()), 4 * text->size());
  }
  int64_t item_size = is_text ? 4 : 1;
  for (const std::string& item : is_text ? as_text : as_bytes) {
    item_size = std::max(item_size, std::ssize(item));
  }
  Tensor padded = Tensor::Zeros(DType::kUInt8, {tensor.size(), item_size});
  auto* to = static_cast<char*>(padded.mutable_data());
  for (const std::string& item : is_text ? as_text : as_bytes) {
    std::ranges::copy(item, std::exchange(to, to + item_size));
  }
  return {is_text ? fmt::format("U{}", item_size / 4) : fmt::format("S{}", item_size), padded};
}

AnyTensor ReadNpy(Source& source, const TensorName& /*name*/, const PartialSpec& /*wanted*/) {
  return DecodeNpy(source);
}

void WriteNpy(const Sink& sink, const AnyTensor& tensor) {
  const Tensor dense = ToDense(tensor);
  // So that NumPy alone reads it as numbers.
  const EncodedNpy npy =
      EncodeNpy(dense.dtype() == DType::kBFloat16 ? ConvertDType(dense, DType::kFloat32) : dense);
  sink(npy.header);
  sink(npy.payload_bytes());
}

}  // namespace

Tensor DecodeNpy(Source& source) {
  const int64_t file_size = source.size();
  std::array<char, 8> start{};
  if (file_size >= 12) source.Read(start.data(), start.size());
  if (std::string_view(start.data(), kMagic.size()) != kMagic) Fail("it is not a NumPy .npy file");
  const int version = static_cast<uint8_t>(start[kMagic.size()]);
  if (version < 1 || version > 3) Fail("version {} of the .npy format is not supported", version);

  const int64_t length_size = version == 1 ? 2 : 4;
  uint32_t length = 0;
  source.Read(&length, length_size);
  const int64_t body_size = file_size - std::ssize(start) - length_size - length;
  if (body_size < 0) Fail("the file ends inside its header");
  if (length > UINT16_MAX) Fail("the header is longer than {} bytes", UINT16_MAX);
  std::string text(length, '\0');
  source.Read(text.data(), length);
  return DecodeBody(source, Within("header", [&] { return HeaderParser(text).Parse(); }),
                    body_size);
}

EncodedNpy EncodeNpy(const Tensor& tensor) {
  if (tensor.rank() > kHighestRank) Fail("an .npy file cannot hold a rank above {}", kHighestRank);
  const auto [code, payload] = tensor.dtype() == DType::kString
                                   ? EncodeStrings(tensor)
                                   : std::pair(CodeOf(tensor.dtype()), tensor);
  std::string dict =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}", code,
                  fmt::join(tensor.shape(), ", "), tensor.rank() == 1 ? "," : "");
  // The magic, version and length take 10 bytes; the data starts at a multiple of 64.
  dict.append(-(10 + dict.size() + 1) % 64, ' ') += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(dict.size()),
                                       static_cast<char>(dict.size() >> 8)};
  return {std::string(kMagic) + version_and_length + dict, payload};
}

constinit const TensorFormat kNpyFormat{
    .extension = ".npy", .is_text = false, .read = ReadNpy, .write = WriteNpy};

}  // namespace sporadic
