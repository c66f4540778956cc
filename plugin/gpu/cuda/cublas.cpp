#include <cublas_v2.h>
#include <dlfcn.h>

#include "status.h"

// cuBLAS is 600 MB, and a graph without a dense product does not need it, so it is loaded late. The
// plugin's search path has the folders of the toolkit and of NVIDIA's pip package.

namespace sporadic::gpu::backend {
namespace {

struct Cublas {
  Cublas() {
    const std::string file = "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR);
    void* const library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    const auto find = [&]<class Function>(Function& function, const char* name) {
      function = library != nullptr ? reinterpret_cast<Function>(dlsym(library, name)) : nullptr;
      if (function != nullptr) return;
      throw Error(std::string("dense products on the GPU need cuBLAS: ") + dlerror() +
                  ". Install the CUDA Toolkit or the pip package nvidia-cublas, or name the "
                  "library's folder in LD_LIBRARY_PATH");
    };
    find(create, "cublasCreate_v2");
    find(set_stream, "cublasSetStream_v2");
    find(set_workspace, "cublasSetWorkspace_v2");
    find(multiply_floats, "cublasSgemmStridedBatched");
    find(multiply_doubles, "cublasDgemmStridedBatched");
    find(describe, "cublasGetStatusString");
  }

  void Expect(cublasStatus_t status) const {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    cudaGetLastError();
    throw Error(std::string("cuBLAS has failed: ") + describe(status),
                status == CUBLAS_STATUS_ALLOC_FAILED ? ErrorKind::kLimit : ErrorKind::kInternal);
  }

  decltype(&cublasCreate_v2) create;
  decltype(&cublasSetStream_v2) set_stream;
  decltype(&cublasSetWorkspace_v2) set_workspace;
  decltype(&cublasSgemmStridedBatched) multiply_floats;
  decltype(&cublasDgemmStridedBatched) multiply_doubles;
  decltype(&cublasGetStatusString) describe;
};

const Cublas& TheCublas() {
  static const Cublas cublas;
  return cublas;
}

/// cuBLAS has matrices by columns, so to it the product is the transposes', in the other order.
template <class T, class Function>
cublasStatus_t Multiply(Function function, const MultiplyMatrices& task) {
  const auto& [a, b, product, dtype, batch, rows, columns, terms, library, workspace] = task;
  const auto form = [](bool is_transposed) { return is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
  const T one = 1;
  const T zero = 0;
  return function(static_cast<cublasHandle_t>(library), form(b.is_transposed),
                  form(a.is_transposed), columns, rows, terms, &one, static_cast<const T*>(b.data),
                  b.is_transposed ? terms : columns, b.stride, static_cast<const T*>(a.data),
                  a.is_transposed ? rows : terms, a.stride, &zero, static_cast<T*>(product),
                  columns, int64_t{rows} * columns, batch);
}

}  // namespace

void LoadProducts() { TheCublas(); }

// Its default mode keeps all of float32: TF32 would have to be asked for.
Handle NewProducts() {
  cublasHandle_t handle = nullptr;
  TheCublas().Expect(TheCublas().create(&handle));
  return handle;
}

// The bits are the same on each run only if no two streams share a workspace. Setting the stream
// resets that.
void MultiplyMatrices::operator()(Handle stream) const {
  const Cublas& cublas = TheCublas();
  auto* const handle = static_cast<cublasHandle_t>(library);
  cublas.Expect(cublas.set_stream(handle, StreamOf(stream)));
  cublas.Expect(cublas.set_workspace(handle, workspace, kProductWorkspace));
  cublas.Expect(dtype == DType::kFloat32 ? Multiply<float>(cublas.multiply_floats, *this)
                                         : Multiply<double>(cublas.multiply_doubles, *this));
}

}  // namespace sporadic::gpu::backend
