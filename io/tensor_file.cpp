#include <sporadic/internal/json.h>
#include <sporadic/internal/message.h>
#include <sporadic/io.h>

#include "formats/formats.h"
#include "limits_in_force.h"
#include "text.h"

namespace sporadic {
namespace {

namespace fs = std::filesystem;

AnyTensor InputFromJson(const Json& json, const Parameter& input) {
  return Within("input " + Quote(input.name),
                [&] { return ConvertKeepingOrder(AnyTensorFromJson(json), input.spec); });
}

template <Layout kLayout>
auto ReadInLayout(const fs::path& path, PartialSpec wanted = {}, const ReadLimits& limits = {}) {
  wanted.layout = kLayout;
  return std::get<static_cast<size_t>(kLayout)>(ReadTensorAs(path, wanted, limits));
}

}  // namespace

AnyTensor ReadTensorAs(const fs::path& path, const PartialSpec& spec, const ReadLimits& limits) {
  const LimitsInForce in_force(limits);
  const TensorName name = ParseTensorName(path);
  return Within(Escaped(name.file),
                [&] { return Convert(DecodeTensorFile(OpenFile(name.file), name, spec), spec); });
}

AnyTensor ReadTensor(const fs::path& path) { return ReadTensorAs(path, {}); }

AnyTensor ReadTensor(const fs::path& path, const TensorSpec& spec, const ReadLimits& limits) {
  return ReadTensorAs(path, PartialSpec::From(spec), limits);
}

Tensor ReadDense(const fs::path& path) { return ReadInLayout<Layout::kDense>(path); }

Tensor ReadDense(const fs::path& path, const TensorSpec& spec, const ReadLimits& limits) {
  return ReadInLayout<Layout::kDense>(path, PartialSpec::From(spec), limits);
}

CooTensor ReadCoo(const fs::path& path) { return ReadInLayout<Layout::kCoo>(path); }

CooTensor ReadCoo(const fs::path& path, const TensorSpec& spec, const ReadLimits& limits) {
  return ReadInLayout<Layout::kCoo>(path, PartialSpec::From(spec), limits);
}

CsrTensor ReadCsr(const fs::path& path) { return ReadInLayout<Layout::kCsr>(path); }

CsrTensor ReadCsr(const fs::path& path, const TensorSpec& spec, const ReadLimits& limits) {
  return ReadInLayout<Layout::kCsr>(path, PartialSpec::From(spec), limits);
}

AnyTensor ConvertTensor(const AnyTensor& tensor, const TensorSpec& spec) {
  return Convert(tensor, PartialSpec::From(spec));
}

void WriteTensor(const fs::path& path, const AnyTensor& tensor) {
  FileBatch batch;
  batch.AddTensor(path, tensor);
  batch.Commit();
}

TensorMap ReadInputs(const fs::path& path, const FuncGraph& graph, const ReadLimits& limits) {
  const LimitsInForce in_force(limits);
  return Within(path.string(), [&] {
    const Json json = ReadJson(path);
    TensorMap inputs;
    for (const auto& [name, value] : AsObject(json, "the file")) {
      inputs.Add(name, InputFromJson(value, graph.input(name)));
    }
    return inputs;
  });
}

std::string ToJson(const TensorMap& tensors) {
  const auto member = [](const TensorMap::Entry& entry) {
    return JsonString(entry.first) + ": " + ToJson(entry.second);
  };
  return fmt::format("{{{}}}", fmt::join(NamesOf(tensors, member), ",\n "));
}

}  // namespace sporadic
