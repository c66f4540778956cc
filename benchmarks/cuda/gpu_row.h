#pragma once

#include "cusparse_peer.h"

namespace benchmark {

sporadic::Tensor Up(const sporadic::Tensor& x, std::string_view device = "gpu");
sporadic::CsrTensor Up(const sporadic::CsrTensor& x, std::string_view device = "gpu");
sporadic::CooTensor Up(const sporadic::CooTensor& x, std::string_view device = "gpu");

/// One row of the table: a graph whose inputs, and whose output, are in the device's memory. Each
/// side takes turns among copies of its operands, so that none is still in the cache.
class Row {
 public:
  using Value = sporadic::Value;
  using Tensor = sporadic::Tensor;

  /// If it `checks`, the result is compared with the CPU's.
  Row(const std::string& device, bool checks);

  Value Feed(const Tensor& x);
  sporadic::CsrValue Feed(const sporadic::CsrTensor& x);
  sporadic::CooValue Feed(const sporadic::CooTensor& x);
  sporadic::Value Constant(const sporadic::Tensor& x);
  sporadic::CsrValue Constant(const sporadic::CsrTensor& x);
  template <class T>
  Value Scalar(T x) {
    return graph_.Constant("", Tensor::Scalar(x));
  }

  // These give the row's cells.

  /// `algorithms` gives cuSPARSE's, on new copies of the operands. They write the same values as
  /// `y` to a tensor, which is checked. One that refuses the operands is left out, unless all do.
  std::string BesideCusparse(Value y,
                             const std::function<std::vector<PeerCall>(Tensor&)>& algorithms);
  /// The bytes are those of the inputs, of `y`, and `more` for each element of `y`.
  std::string BesideCopy(Value y, int64_t more = 0);

  int64_t bytes = 0;

 private:
  std::string Named(sporadic::AnyTensor input);
  /// Makes the copies, and gives the result on the host.
  Tensor Run(Value y);
  std::string Time(std::string_view peer, double theirs) const;

  bool checks_;
  sporadic::SessionOptions options_;
  sporadic::FuncGraph graph_;
  sporadic::TensorMap inputs_;
  std::vector<std::pair<sporadic::Session, sporadic::TensorMap>> copies_;
};

}  // namespace benchmark
