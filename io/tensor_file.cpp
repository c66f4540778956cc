#include <sporadic/internal/json.h>
#include <sporadic/internal/message.h>
#include <sporadic/io.h>

#include "formats/formats.h"
#include "limits_in_force.h"
#include "text.h"

namespace sporadic {
namespace {

AnyTensor InputFromJson(const Json& json, const Parameter& input) {
  return Within("input " + Quote(input.name),
                [&] { return ConvertKeepingOrder(AnyTensorFromJson(json), input.spec); });
}

AnyTensor ReadAs(const std::filesystem::path& path, const Wanted& wanted) {
  return Within(Escaped(path.string()),
                [&] { return Convert(DecodeTensorFile(OpenFile(path), path, wanted), wanted); });
}

}  // namespace

AnyTensor ReadTensor(const std::filesystem::path& path) { return ReadAs(path, {}); }

AnyTensor ReadTensor(const std::filesystem::path& path, const TensorSpec& spec,
                     const ReadLimits& limits) {
  const LimitsInForce in_force(limits);
  return ReadAs(path, Wanted::From(spec));
}

AnyTensor ConvertTensor(const AnyTensor& tensor, const TensorSpec& spec) {
  return Convert(tensor, Wanted::From(spec));
}

void WriteTensor(const std::filesystem::path& path, const AnyTensor& tensor) {
  FileBatch batch;
  batch.AddTensor(path, tensor);
  batch.Commit();
}

TensorMap ReadInputs(const std::filesystem::path& path, const FuncGraph& graph,
                     const ReadLimits& limits) {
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
