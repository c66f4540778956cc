#pragma once

#include <sporadic/sporadic.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

// What Sporadic is timed against on a GPU. All tensors are in its memory, with int32 indices and
// float32 values.

namespace benchmark {

/// Queues one run of one algorithm. It holds its operands, and its scratch memory and its result
/// are allocated already.
using PeerCall = std::function<void()>;

/// Each of cuSPARSE's algorithms that takes these operands. They all write `result`. If the
/// matrix `is_constant`, they preprocess it beforehand.
std::vector<PeerCall> CusparseProducts(const sporadic::CsrTensor& matrix,
                                       const sporadic::Tensor& dense, sporadic::Tensor& result,
                                       bool is_constant);
/// It writes the transpose's values to `values`.
PeerCall CusparseTranspose(const sporadic::CsrTensor& matrix, sporadic::Tensor& values);
/// It writes the values of `matrix` times itself to `values`.
PeerCall CusparseSquare(const sporadic::CsrTensor& matrix, sporadic::Tensor& values);
/// Reads half of `bytes`, and writes the other half.
PeerCall DeviceCopy(int64_t bytes);

/// Zeroes `result`, runs `call`, which writes it, and waits. Gives the reason if cuSPARSE refuses.
std::optional<std::string> RunOnce(const PeerCall& call, sporadic::Tensor& result);

/// Waits for what a `PeerCall` has queued, as a run does for its own work.
void WaitForPeer();

}  // namespace benchmark
