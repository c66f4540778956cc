#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "launch.h"

namespace sporadic::gpu::backend {
namespace {

struct SaturatingSum {
  __host__ __device__ int64_t operator()(int64_t a, int64_t b) const {
    const uint64_t sum = static_cast<uint64_t>(a) + static_cast<uint64_t>(b);
    return sum > INT64_MAX ? INT64_MAX : static_cast<int64_t>(sum);
  }
};

// Without scratch memory, CUB's algorithms only give the size of that.

int64_t Run(const ExclusiveScan& scan, Handle stream) {
  size_t bytes = scan.scratch.size();
  Expect(cub::DeviceScan::ExclusiveScan(scan.scratch.data(), bytes, scan.lengths, scan.lengths,
                                        SaturatingSum(), int64_t{0}, scan.count, StreamOf(stream)),
         "scan");
  return static_cast<int64_t>(bytes);
}

int64_t Run(const SortPairs& sort, Handle stream) {
  size_t bytes = sort.scratch.size();
  Expect(cub::DeviceRadixSort::SortPairs(
             sort.scratch.data(), bytes, reinterpret_cast<const uint64_t*>(sort.keys),
             reinterpret_cast<uint64_t*>(sort.sorted_keys), sort.values, sort.sorted_values,
             sort.count, 0, static_cast<int>(sort.bits), StreamOf(stream)),
         "sort");
  return static_cast<int64_t>(bytes);
}

__global__ void Probe() {}

}  // namespace

const char* const kName = "gpu";

int CountCards() {
  int driver = 0;
  Expect(cudaDriverGetVersion(&driver), "ask for the NVIDIA driver");
  if (driver == 0) throw Error("there is no NVIDIA driver");
  int cards = 0;
  Expect(cudaGetDeviceCount(&cards), "find a card");
  return cards;
}

int CurrentCard() {
  int number = 0;
  Expect(cudaGetDevice(&number), "find the card");
  return number;
}

void SetCard(int number) { Expect(cudaSetDevice(number), "choose the card"); }

Handle OpenCard() {
  cudaFuncAttributes attributes{};
  Expect(cudaFuncGetAttributes(&attributes, Probe),
         "run this build's kernels on the card; see CUDAARCHS");
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = CurrentCard();
  cudaMemPool_t pool = nullptr;
  Expect(cudaMemPoolCreate(&pool, &properties), "make a pool of the card's memory");
  uint64_t kept = uint64_t{256} << 20;  // Below this, a wait hands nothing back to the driver.
  Expect(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept), "set up the pool");
  return pool;
}

// Its work follows what the default stream holds, where a caller may be writing an input.
Handle NewStream() {
  cudaStream_t stream = nullptr;
  Expect(cudaStreamCreate(&stream), "create a stream");
  return stream;
}

std::byte* AllocatePinned(int64_t bytes) {
  void* block = nullptr;
  Expect(cudaMallocHost(&block, bytes), "pin host memory");
  return static_cast<std::byte*>(block);
}

void* Allocate(Handle pool, Handle stream, int64_t bytes) {
  // The pool would map all of the card's memory before it gave up.
  size_t free = SIZE_MAX;
  size_t total = SIZE_MAX;
  if (bytes >> 32 != 0) Expect(cudaMemGetInfo(&free, &total), "query the card");
  void* block = nullptr;
  const cudaError_t status =
      static_cast<size_t>(bytes) > total
          ? cudaErrorMemoryAllocation
          : cudaMallocFromPoolAsync(&block, std::max<int64_t>(bytes, 1),
                                    static_cast<cudaMemPool_t>(pool), StreamOf(stream));
  Expect(status, "allocate " + std::to_string(bytes) + " bytes on the GPU");
  return block;
}

void Free(Handle stream, void* block) noexcept { Succeeds(cudaFreeAsync(block, StreamOf(stream))); }

void Copy(Handle stream, void* to, const void* from, int64_t bytes) {
  Expect(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, StreamOf(stream)), "copy memory");
}

void Wait(Handle stream) {
  Expect(cudaStreamSynchronize(StreamOf(stream)), "finish the GPU's work");
}

// On a stream of its own, since no thread could use the default stream while one that follows it is
// being captured.
std::shared_ptr<void> Record(const std::function<void(Handle)>& work) {
  cudaStream_t stream = nullptr;
  if (!Succeeds(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking))) return nullptr;
  cudaGraphExec_t ready = nullptr;
  if (Succeeds(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed))) {
    bool is_whole = true;
    try {
      work(stream);
    } catch (...) {
      is_whole = false;
    }
    cudaGraph_t graph = nullptr;
    if (Succeeds(cudaStreamEndCapture(stream, &graph))) {
      if (!is_whole || !Succeeds(cudaGraphInstantiate(&ready, graph, 0))) ready = nullptr;
      Succeeds(cudaGraphDestroy(graph));
    }
  }
  Succeeds(cudaStreamDestroy(stream));
  if (ready == nullptr) return nullptr;
  return {ready, [](cudaGraphExec_t spent) { Succeeds(cudaGraphExecDestroy(spent)); }};
}

void Replay(Handle stream, const std::shared_ptr<void>& recording) {
  Expect(cudaGraphLaunch(static_cast<cudaGraphExec_t>(recording.get()), StreamOf(stream)),
         "replay a run");
}

int64_t ExclusiveScan::ScratchBytes() const { return Run(*this, nullptr); }
void ExclusiveScan::operator()(Handle stream) const { Run(*this, stream); }
int64_t SortPairs::ScratchBytes() const { return Run(*this, nullptr); }
void SortPairs::operator()(Handle stream) const { Run(*this, stream); }

}  // namespace sporadic::gpu::backend
