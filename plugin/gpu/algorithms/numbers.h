#pragma once

#include <sporadic/internal/element.h>

#include <cmath>

#include "algorithms/views.h"

namespace sporadic::gpu {

/// In place of `std::complex`, whose arithmetic is not device code.
template <class Real>
struct alignas(2 * sizeof(Real)) Complex {
  Real re;
  Real im;

  __device__ Complex operator+(Complex b) const { return {re + b.re, im + b.im}; }
  __device__ Complex operator*(Complex b) const {
    return {re * b.re - im * b.im, re * b.im + im * b.re};
  }
  __device__ bool operator==(Complex b) const { return re == b.re && im == b.im; }
  /// The divisor is scaled first, so that its square cannot overflow.
  __device__ Complex operator/(Complex b) const {
    const Real scale = std::fmax(std::fabs(b.re), std::fabs(b.im));
    const Complex unit{b.re / scale, -b.im / scale};
    const Real norm = unit.re * unit.re + unit.im * unit.im;
    const Complex product = *this * Complex{unit.re / norm, unit.im / norm};
    return {product.re / scale, product.im / scale};
  }
};

template <class T>
__device__ T One(T /*type*/) {
  return 1;
}
template <class Real>
__device__ Complex<Real> One(Complex<Real> /*type*/) {
  return {1, 0};
}

template <class T>
struct DeviceType {
  using Type = T;
};
template <class Real>
struct DeviceType<std::complex<Real>> {
  using Type = Complex<Real>;
};

/// As `Dispatch`, with the type that device code uses. nvcc takes no `__device__` lambda within
/// `function`, so that calls a function template. It also needs `kSet` to be a named constant.
template <DTypeSet kSet, class Function>
void DispatchNumber(DType dtype, const Function& function) {
  Dispatch<kSet>(dtype,
                 [&]<class T>() { function.template operator()<typename DeviceType<T>::Type>(); });
}

}  // namespace sporadic::gpu
