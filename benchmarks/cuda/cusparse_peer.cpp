#include "cusparse_peer.h"

#include <cuda_runtime.h>
#include <cusparse.h>

#include <array>

namespace benchmark {
namespace {

using namespace sporadic;

constexpr float kOne = 1;
constexpr float kZero = 0;
constexpr cusparseOperation_t kPlain = CUSPARSE_OPERATION_NON_TRANSPOSE;

struct Refusal : Error {
  using Error::Error;
};

void Expect(cudaError_t status) {
  if (status != cudaSuccess) throw Error(cudaGetErrorString(status));
}
void Expect(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS) throw Refusal(cusparseGetErrorString(status));
}

cusparseHandle_t Handle() {
  static const cusparseHandle_t handle = [] {
    cusparseHandle_t made = nullptr;
    Expect(cusparseCreate(&made));
    return made;
  }();
  return handle;
}

std::shared_ptr<void> Buffer(size_t bytes) {
  return DeviceMemory("gpu").Allocate(static_cast<int64_t>(bytes));
}

// Descriptors are a few bytes on the host, and are left to the end of the process.

cusparseConstSpMatDescr_t Describe(const CsrTensor& a) {
  cusparseConstSpMatDescr_t descriptor = nullptr;
  Expect(cusparseCreateConstCsr(&descriptor, a.dense_shape.integer(0), a.dense_shape.integer(1),
                                a.values.size(), a.indptr.data(), a.indices.data(), a.values.data(),
                                CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO,
                                CUDA_R_32F));
  return descriptor;
}

std::vector<PeerCall> VectorProducts(const CsrTensor& matrix, const Tensor& dense, Tensor& result,
                                     bool is_constant) {
  cusparseConstDnVecDescr_t x = nullptr;
  cusparseDnVecDescr_t y = nullptr;
  Expect(cusparseCreateConstDnVec(&x, dense.size(), dense.data(), CUDA_R_32F));
  Expect(cusparseCreateDnVec(&y, result.size(), result.mutable_data(), CUDA_R_32F));
  std::vector<PeerCall> calls;
  for (const cusparseSpMVAlg_t algorithm : {CUSPARSE_SPMV_CSR_ALG1, CUSPARSE_SPMV_CSR_ALG2}) {
    const cusparseConstSpMatDescr_t a = Describe(matrix);
    size_t bytes = 0;
    Expect(cusparseSpMV_bufferSize(Handle(), kPlain, &kOne, a, x, &kZero, y, CUDA_R_32F, algorithm,
                                   &bytes));
    const std::shared_ptr<void> buffer = Buffer(bytes);
    if (is_constant) {
      Expect(cusparseSpMV_preprocess(Handle(), kPlain, &kOne, a, x, &kZero, y, CUDA_R_32F,
                                     algorithm, buffer.get()));
    }
    calls.emplace_back([=, operands = std::pair(matrix, dense)] {
      Expect(cusparseSpMV(Handle(), kPlain, &kOne, a, x, &kZero, y, CUDA_R_32F, algorithm,
                          buffer.get()));
    });
  }
  return calls;
}

}  // namespace

std::vector<PeerCall> CusparseProducts(const CsrTensor& matrix, const Tensor& dense, Tensor& result,
                                       bool is_constant) {
  const int64_t width = dense.dim(1);
  if (width == 1) return VectorProducts(matrix, dense, result, is_constant);
  cusparseConstDnMatDescr_t x = nullptr;
  cusparseDnMatDescr_t y = nullptr;
  Expect(cusparseCreateConstDnMat(&x, dense.dim(0), width, width, dense.data(), CUDA_R_32F,
                                  CUSPARSE_ORDER_ROW));
  Expect(cusparseCreateDnMat(&y, result.dim(0), width, width, result.mutable_data(), CUDA_R_32F,
                             CUSPARSE_ORDER_ROW));
  std::vector<PeerCall> calls;
  for (const cusparseSpMMAlg_t algorithm :
       {CUSPARSE_SPMM_CSR_ALG1, CUSPARSE_SPMM_CSR_ALG2, CUSPARSE_SPMM_CSR_ALG3}) {
    const cusparseConstSpMatDescr_t a = Describe(matrix);
    size_t bytes = 0;
    const cusparseStatus_t status = cusparseSpMM_bufferSize(
        Handle(), kPlain, kPlain, &kOne, a, x, &kZero, y, CUDA_R_32F, algorithm, &bytes);
    if (status == CUSPARSE_STATUS_NOT_SUPPORTED) continue;
    Expect(status);
    const std::shared_ptr<void> buffer = Buffer(bytes);
    if (is_constant) {
      Expect(cusparseSpMM_preprocess(Handle(), kPlain, kPlain, &kOne, a, x, &kZero, y, CUDA_R_32F,
                                     algorithm, buffer.get()));
    }
    calls.emplace_back([=, operands = std::pair(matrix, dense)] {
      Expect(cusparseSpMM(Handle(), kPlain, kPlain, &kOne, a, x, &kZero, y, CUDA_R_32F, algorithm,
                          buffer.get()));
    });
  }
  return calls;
}

PeerCall CusparseTranspose(const CsrTensor& matrix, Tensor& values) {
  const auto rows = static_cast<int>(matrix.dense_shape.integer(0));
  const auto columns = static_cast<int>(matrix.dense_shape.integer(1));
  const auto convert = [=, out = values.mutable_data(),
                        pointers = Buffer(sizeof(int) * (columns + 1)),
                        indices = Buffer(matrix.indices.byte_size())](auto function, auto buffer) {
    Expect(function(Handle(), rows, columns, static_cast<int>(matrix.values.size()),
                    matrix.values.data(), static_cast<const int*>(matrix.indptr.data()),
                    static_cast<const int*>(matrix.indices.data()), out,
                    static_cast<int*>(pointers.get()), static_cast<int*>(indices.get()), CUDA_R_32F,
                    CUSPARSE_ACTION_NUMERIC, CUSPARSE_INDEX_BASE_ZERO, CUSPARSE_CSR2CSC_ALG1,
                    buffer));
  };
  size_t bytes = 0;
  convert(cusparseCsr2cscEx2_bufferSize, &bytes);
  return [=, buffer = Buffer(bytes)] { convert(cusparseCsr2cscEx2, buffer.get()); };
}

PeerCall CusparseSquare(const CsrTensor& matrix, Tensor& values) {
  const int64_t size = matrix.dense_shape.integer(0);
  return [=, a = Describe(matrix), operand = matrix, out = values.mutable_data(),
          entries = values.size(), pointers = Buffer(matrix.indptr.byte_size()),
          indices = Buffer(values.byte_size()),
          buffers = std::array<std::shared_ptr<void>, 2>()]() mutable {
    cusparseSpMatDescr_t c = nullptr;
    cusparseSpGEMMDescr_t work = nullptr;
    Expect(cusparseCreateCsr(&c, size, size, 0, pointers.get(), nullptr, nullptr,
                             CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO,
                             CUDA_R_32F));
    Expect(cusparseSpGEMM_createDescr(&work));
    const auto call = [&](auto function, auto... rest) {
      Expect(function(Handle(), kPlain, kPlain, &kOne, a, a, &kZero, c, CUDA_R_32F,
                      CUSPARSE_SPGEMM_DEFAULT, work, rest...));
    };
    // Each phase is first asked for the size of its buffer, which later runs keep.
    const auto run_phase = [&](auto function, std::shared_ptr<void>& buffer) {
      size_t bytes = 0;
      call(function, &bytes, nullptr);
      if (!buffer) buffer = Buffer(bytes);
      call(function, &bytes, buffer.get());
    };
    run_phase(cusparseSpGEMM_workEstimation, buffers[0]);
    run_phase(cusparseSpGEMM_compute, buffers[1]);
    std::array<int64_t, 3> sizes{};
    Expect(cusparseSpMatGetSize(c, &sizes[0], &sizes[1], &sizes[2]));
    if (sizes[2] != entries) throw Error("cuSPARSE's product has another number of entries");
    Expect(cusparseCsrSetPointers(c, pointers.get(), indices.get(), out));
    call(cusparseSpGEMM_copy);
    Expect(cusparseSpGEMM_destroyDescr(work));
    Expect(cusparseDestroySpMat(c));
  };
}

PeerCall DeviceCopy(int64_t bytes) {
  return [=, from = Buffer(bytes / 2), to = Buffer(bytes / 2)] {
    Expect(cudaMemcpyAsync(to.get(), from.get(), bytes / 2, cudaMemcpyDeviceToDevice));
  };
}

std::optional<std::string> RunOnce(const PeerCall& call, Tensor& result) {
  Expect(cudaMemset(result.mutable_data(), 0, result.byte_size()));
  std::optional<std::string> reason;
  try {
    call();
  } catch (const Refusal& refusal) {
    reason = refusal.what();
  }
  WaitForPeer();
  return reason;
}

void WaitForPeer() { Expect(cudaStreamSynchronize(nullptr)); }

}  // namespace benchmark
