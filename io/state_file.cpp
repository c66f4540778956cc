#include "state_file.h"

#include <sporadic/internal/message.h>
#include <sporadic/internal/parts.h>
#include <sporadic/internal/string_writer.h>
#include <sporadic/io.h>

#include <cstring>
#include <map>
#include <set>

#include "formats/npy_archive.h"
#include "layout.h"
#include "limits_in_force.h"

namespace sporadic {
namespace {

constexpr int64_t kVersion = 1;

std::string MemberName(const std::string& name, const std::string& part) {
  return fmt::format("{}.{}", name, part.empty() ? "value" : part);
}

/// The same bits under another dtype of that size.
Tensor Reinterpret(const Tensor& tensor, DType dtype) {
  Tensor copy = Tensor::Uninitialized(dtype, tensor.shape());
  std::memcpy(copy.mutable_data(), tensor.data(), tensor.byte_size());
  return copy;
}

/// bfloat16 is stored as uint16. Strings are stored as lengths and bytes, because .npy drops their
/// last zero bytes.
void AddPart(TensorMap& members, const std::string& member, const Tensor& part) {
  if (part.dtype() == DType::kBFloat16) {
    return members.Add(member + ".bfloat16", Reinterpret(part, DType::kUInt16));
  }
  if (part.dtype() != DType::kString) return members.Add(member, part);
  std::vector<int64_t> lengths(part.size());
  std::vector<uint8_t> bytes;
  for (int64_t i = 0; i < part.size(); ++i) {
    lengths[i] = std::ssize(part.string(i));
    bytes.insert(bytes.end(), part.string(i).begin(), part.string(i).end());
  }
  members.Add(member + ".lengths", Tensor::Of(lengths, part.shape()));
  members.Add(member + ".bytes", Tensor::Of(bytes));
}

/// The members of an archive that have not been taken yet.
class Members {
 public:
  explicit Members(const TensorMap& archive) {
    for (const auto& [name, tensor] : archive) left_.emplace(name, std::get<Tensor>(tensor));
  }

  bool Has(const std::string& member) const { return left_.contains(member); }

  Tensor Take(const std::string& member, DTypeSet allowed = dtypes::kAll) {
    const auto taken = left_.extract(member);
    if (!taken) Fail("the member {} is missing", Excerpt(member));
    if (!allowed.contains(taken.mapped().dtype())) {
      Fail("the member {} is {}; expected {}", Excerpt(member), taken.mapped().dtype(), allowed);
    }
    return taken.mapped();
  }

  Tensor TakePart(const std::string& member) {
    if (Has(member + ".bfloat16"))
      return Reinterpret(Take(member + ".bfloat16", DType::kUInt16), DType::kBFloat16);
    if (!Has(member + ".lengths")) return Take(member);
    const Tensor lengths = Take(member + ".lengths", DType::kInt64);
    const Tensor bytes = Take(member + ".bytes", DType::kUInt8);
    std::string_view rest(static_cast<const char*>(bytes.data()), bytes.size());
    StringWriter strings(lengths.shape(), bytes.size());
    int64_t count = 0;
    for (const int64_t length : lengths.values<int64_t>()) {
      if (length < 0 || length > std::ssize(rest)) break;
      strings.Set(count++, rest.substr(0, length));
      rest.remove_prefix(length);
    }
    if (count < lengths.size() || !rest.empty()) {
      Fail("the lengths of {} do not add up to its bytes", Excerpt(member));
    }
    return std::move(strings).Finish();
  }

  void ExpectAllTaken() const {
    if (!left_.empty())
      Fail("the member {} is no part of a variable", Excerpt(left_.begin()->first));
  }

 private:
  std::map<std::string, Tensor> left_;
};

void CheckVersion(Members& members) {
  if (!members.Has("version")) Fail("it is not a state file: it has no version");
  const Tensor version = members.Take("version", dtypes::kIndex);
  if (version.size() != 1 || version.integer(0) != kVersion) {
    Fail("its version is {}; this release reads version {}", version, kVersion);
  }
}

}  // namespace

void WriteStateArchive(const Sink& sink, const TensorMap& state) {
  TensorMap members{{"version", Tensor::Scalar(kVersion)}};
  for (const auto& [name, tensor] : state) {
    if (name.empty() || name.find_first_of(std::string_view(".\0", 2)) != std::string::npos) {
      Fail("the name {} cannot be saved: it is empty, or holds '.' or a zero byte", Excerpt(name));
    }
    ExpectOnHost(tensor);
    const TensorSpec spec = SpecOf(tensor);
    const std::vector<Tensor> parts = CheckedParts(tensor, spec.layout, AbstractParts(spec));
    for (size_t i = 0; i < parts.size(); ++i)
      AddPart(members, MemberName(name, PartNames(spec.layout)[i]), parts[i]);
  }
  WriteNpyArchive(sink, members);
}

TensorMap ReadState(const std::filesystem::path& path, const ReadLimits& limits) {
  const LimitsInForce in_force(limits);
  return Within(path.string(), [&] {
    const TensorMap archive = NpyArchive(*OpenFile(path)).ReadAll();
    Members members(archive);
    CheckVersion(members);
    TensorMap state;
    std::set<std::string> names;
    for (const auto& [member, tensor] : archive) {
      const std::string name = member.substr(0, member.find('.'));
      if (name == member || !names.insert(name).second) continue;
      const Layout layout = members.Has(name + ".indptr")    ? Layout::kCsr
                            : members.Has(name + ".indices") ? Layout::kCoo
                                                             : Layout::kDense;
      std::vector<Tensor> parts;
      for (const std::string& part : PartNames(layout))
        parts.push_back(members.TakePart(MemberName(name, part)));
      state.Add(name, FromParts(layout, std::move(parts)));
    }
    members.ExpectAllTaken();
    return state;
  });
}

void WriteState(const std::filesystem::path& path, const TensorMap& state) {
  FileBatch batch;
  batch.AddState(path, state);
  batch.Commit();
}

}  // namespace sporadic
