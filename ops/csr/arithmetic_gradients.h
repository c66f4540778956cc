#pragma once

#include <sporadic/gradient.h>

// The gradient rules of the operators in arithmetic.cpp.

namespace sporadic {

void MatrixMulGradient(GradientContext& context);
void MatrixAddGradient(GradientContext& context);
void MatrixSoftmaxGradient(GradientContext& context);
void MatrixMatMulGradient(GradientContext& context);
void MatrixSparseMatMulGradient(GradientContext& context);

}  // namespace sporadic
