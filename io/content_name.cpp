#include "content_name.h"

#include <sporadic/internal/message.h>
#include <sporadic/internal/murmur_hash.h>

#include <bit>
#include <cstring>
#include <vector>

#include "layout.h"

namespace sporadic {
namespace {

constexpr size_t kHashDigits = 16;

/// The seed is that of libstdc++'s std::hash, which no standard library promises to keep.
uint64_t HashBytes(std::string_view bytes) { return MurmurHash(bytes, 0xc70f6907); }

/// Empty if the name has another form.
std::string_view HashIn(std::string_view name) {
  const size_t dash = name.rfind('-');
  const size_t dot = name.rfind('.', dash);
  if (dash == std::string_view::npos || dot == std::string_view::npos) return {};
  const std::string_view number = name.substr(dot + 1, dash - dot - 1);
  const std::string_view hash = name.substr(dash + 1, kHashDigits);
  const std::string_view extension = name.substr(dash + 1 + hash.size());
  const bool fits = !number.empty() && number.find_first_not_of("0123456789") == number.npos &&
                    hash.find_first_not_of("0123456789abcdef") == hash.npos &&
                    (extension == ".npy" || extension == ".json");
  return fits ? hash : "";
}

/// A bfloat16 tensor may be stored as float32, under the hash of its own bits.
bool IsWidenedBFloat16(const Tensor& stored, std::string_view hash, DType declared) {
  if (stored.dtype() != DType::kFloat32) return false;
  std::vector<BFloat16> narrow(stored.size());
  bool has_lost_bits = false;
  const std::span<const float> wide = stored.values<float>();
  for (size_t i = 0; i < wide.size(); ++i) {
    const auto bits = std::bit_cast<uint32_t>(wide[i]);
    if (bits % 0x10000 != 0) return false;
    narrow[i] = BFloat16::FromBits(bits >> 16);
    // A quiet NaN with a payload may have been a signalling one, so the name proves nothing.
    has_lost_bits |= (bits & 0x7fffffff) > 0x7fc00000;
  }
  return (has_lost_bits && declared == DType::kBFloat16) ||
         HashOf(Tensor::Borrow(narrow.data(), stored.shape())) == hash;
}

}  // namespace

std::string HashOf(const Tensor& tensor) {
  const std::string_view bytes(static_cast<const char*>(tensor.data()), tensor.byte_size());
  const std::string summary =
      fmt::format("{} [{}] {}", tensor.dtype(), fmt::join(tensor.shape(), ", "), HashBytes(bytes));
  return fmt::format("{:0{}x}", HashBytes(summary), kHashDigits);
}

std::string ContentName(std::string_view stem, size_t number, const Tensor& tensor) {
  ExpectOnHost(tensor);
  return fmt::format("{}.{}-{}.{}", stem, number, HashOf(tensor),
                     tensor.dtype() == DType::kString ? "json" : "npy");
}

void ExpectNamedContents(std::string_view name, const AnyTensor& contents, DType declared) {
  const std::string_view hash = HashIn(name);
  if (hash.empty()) return;
  const auto* dense = std::get_if<Tensor>(&contents);
  if (dense != nullptr && (HashOf(*dense) == hash || IsWidenedBFloat16(*dense, hash, declared)))
    return;
  Fail(
      "it is damaged, or another file has taken its place: its contents do not match the hash in "
      "its name");
}

}  // namespace sporadic
