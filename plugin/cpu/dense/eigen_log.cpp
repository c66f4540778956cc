#include <sporadic/internal/eigen_log.h>
#include <sporadic/internal/elementwise.h>

#include "kernels.h"

namespace sporadic::cpu {
namespace {

void EigenLog(KernelContext& context) {
  const bool plus_one = AttrOf<bool>(context, "plus_one");
  Tensor& result = context.AllocateOutputOverInput(0);
  Dispatch<kWorkingFloats>(result.dtype(), [&]<class T>() {
    const T* const x = Data<T>(context.input(0));
    T* const y = MutableData<T>(result);
    const int64_t whole = eigen::LogsInVectors<T>(result.size(), plus_one);
    ForEachChunk(context, whole, [=](int64_t begin, int64_t end) {
      if (plus_one) {
        for (int64_t i = begin; i < end; ++i) y[i] = eigen::VectorLog1p(x[i]);
      } else {
        for (int64_t i = begin; i < end; ++i) y[i] = eigen::VectorLog(x[i]);
      }
    });
    ForEach(context, result.size() - whole,
            [=](int64_t i) { y[whole + i] = eigen::ScalarLog(x[whole + i], plus_one); });
  });
}

const KernelRegistration kEigenLogKernel(kPrimEigenLog, kCpu, MakeKernel(EigenLog));

}  // namespace
}  // namespace sporadic::cpu
