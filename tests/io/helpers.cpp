#include "io/helpers.h"

namespace sporadic::test {
namespace {

std::vector<Tensor> Parts(const AnyTensor& tensor) {
  if (const auto* coo = std::get_if<CooTensor>(&tensor)) {
    return {coo->indices, coo->values, coo->dense_shape};
  }
  if (const auto* csr = std::get_if<CsrTensor>(&tensor)) {
    return {csr->indptr, csr->indices, csr->values, csr->dense_shape, csr->batch_pointers};
  }
  return {std::get<Tensor>(tensor)};
}

bool SamePart(const Tensor& a, const Tensor& b) {
  return a.defined() && b.defined() ? Identical(a, b) : a.defined() == b.defined();
}

}  // namespace

CooTensor MakeCoo(const std::vector<int64_t>& shape, const std::vector<int64_t>& positions,
                  const Tensor& values) {
  return {Tensor::Of(positions, {values.size(), std::ssize(shape)}), values, Tensor::Of(shape)};
}

::testing::AssertionResult Same(const AnyTensor& actual, const AnyTensor& expected) {
  if (std::ranges::equal(Parts(actual), Parts(expected), SamePart)) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure()
         << "got " << ::testing::PrintToString(Parts(actual)) << "; expected "
         << ::testing::PrintToString(Parts(expected));
}

TensorMap ConstantsOf(const FuncGraph& graph) {
  TensorMap stored;
  for (const AnfNode* node : graph.nodes()) {
    if (const auto* constant = node->as<ValueNode>()) stored.Add(node->name, constant->value);
    if (const auto* input = node->as<Parameter>(); input != nullptr && input->initial_value) {
      stored.Add(node->name, input->initial_value.value_or(Tensor()));
    }
  }
  return stored;
}

std::optional<ErrorKind> KindOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.kind();
  }
  return std::nullopt;
}

std::filesystem::path Fixture(std::string_view name) {
  return SourcePath("tests/io/fixtures") / name;
}

AnyTensor ReadFrom(std::string_view name, std::string_view contents) {
  return ReadTensor(ScratchFolder().Write(name, contents));
}

AnyTensor ReadFrom(std::string_view name, std::string_view contents, const TensorSpec& spec) {
  return ReadTensor(ScratchFolder().Write(name, contents), spec);
}

}  // namespace sporadic::test
