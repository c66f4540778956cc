#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include <string>

#include "launch.h"

namespace sporadic::gpu::backend {
namespace {

void Expect(cudaError_t status, const std::string& action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Otherwise the next launch would report it again.
  const std::string message = "cannot " + action + ": " + cudaGetErrorString(status);
  throw Error(message,
              status == cudaErrorMemoryAllocation ? ErrorKind::kLimit : ErrorKind::kInternal);
}

cudaStream_t StreamOf(Handle stream) { return static_cast<cudaStream_t>(stream); }

/// CUB's algorithms are called twice: for the size of their scratch memory, and with it.
template <class Algorithm>
void RunWithScratch(KernelContext& context, const char* action, const Algorithm& algorithm) {
  size_t bytes = 0;
  Expect(algorithm(nullptr, bytes), action);
  Expect(algorithm(context.Scratch<char>(static_cast<int64_t>(bytes)).data(), bytes), action);
}

struct SaturatingSum {
  __host__ __device__ int64_t operator()(int64_t a, int64_t b) const {
    const uint64_t sum = static_cast<uint64_t>(a) + static_cast<uint64_t>(b);
    return sum > INT64_MAX ? INT64_MAX : static_cast<int64_t>(sum);
  }
};

// What fails while letting go, such as at the end of the process, can be reported to no one.
void Free(void* block) noexcept {
  // cudaFree "may" wait for the device, and does not promise to.
  if (cudaDeviceSynchronize() != cudaSuccess || cudaFree(block) != cudaSuccess) cudaGetLastError();
}

bool ReadsPageableMemory() {
  int card = 0;
  int reads = 0;
  Expect(cudaGetDevice(&card), "find the card");
  Expect(cudaDeviceGetAttribute(&reads, cudaDevAttrPageableMemoryAccess, card), "query the card");
  return reads != 0;
}

bool IsPageable(const void* address) {
  cudaPointerAttributes attributes{};
  Expect(cudaPointerGetAttributes(&attributes, address), "tell where memory is");
  return attributes.type == cudaMemoryTypeUnregistered;
}

__global__ void Probe() {}

}  // namespace

const char* const kName = "gpu";

void Open() {
  int driver = 0;
  Expect(cudaDriverGetVersion(&driver), "ask for the NVIDIA driver");
  if (driver == 0) throw Error("there is no NVIDIA driver");
  int cards = 0;
  Expect(cudaGetDeviceCount(&cards), "find a card");
  cudaFuncAttributes attributes{};
  Expect(cudaFuncGetAttributes(&attributes, Probe),
         "run this build's kernels on the card; see CMAKE_CUDA_ARCHITECTURES");
}

std::shared_ptr<void> Allocate(int64_t bytes) {
  void* block = nullptr;
  Expect(cudaMalloc(&block, std::max<int64_t>(bytes, 1)),
         "allocate " + std::to_string(bytes) + " bytes on the GPU");
  return {block, Free};
}

void DeleteStream(Handle stream) noexcept {
  if (cudaStreamDestroy(StreamOf(stream)) != cudaSuccess) cudaGetLastError();
}

Handle NewStream() {
  cudaStream_t stream = nullptr;
  Expect(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  return stream;
}

// A pageable source has been staged when this returns. Only a borrowed one can be pinned, and that
// outlives the run.
void Copy(Handle stream, void* to, const void* from, int64_t bytes) {
  Expect(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, StreamOf(stream)), "copy memory");
  static const bool may_skip_staging = ReadsPageableMemory();
  if (may_skip_staging && IsPageable(from)) Wait(stream);
}

void Wait(Handle stream) {
  Expect(cudaStreamSynchronize(StreamOf(stream)), "finish the GPU's work");
}

void CheckLaunch() { Expect(cudaGetLastError(), "launch a kernel"); }

void ExclusiveScan(KernelContext& context, Handle stream, int64_t* lengths, int64_t count) {
  RunWithScratch(context, "scan", [=](void* scratch, size_t& bytes) {
    return cub::DeviceScan::ExclusiveScan(scratch, bytes, lengths, lengths, SaturatingSum(),
                                          int64_t{0}, count, StreamOf(stream));
  });
}

void SortPairs(KernelContext& context, Handle stream, const int64_t* keys, int64_t* sorted_keys,
               const int64_t* values, int64_t* sorted_values, int64_t count, int bits) {
  RunWithScratch(context, "sort", [=](void* scratch, size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, reinterpret_cast<const uint64_t*>(keys),
                                           reinterpret_cast<uint64_t*>(sorted_keys), values,
                                           sorted_values, count, 0, bits, StreamOf(stream));
  });
}

}  // namespace sporadic::gpu::backend
