#pragma once

#include <sporadic/ops/elementwise.h>

#include <concepts>

// C++'s operators on values. Each adds a node, and one side may be a literal, as in `x * 0.5`.

namespace sporadic {

template <class X, class Y>
concept ValueOperands = (std::same_as<X, Value> && std::convertible_to<Y, ValueLike>) ||
                        (std::same_as<Y, Value> && std::convertible_to<X, ValueLike>);

#define SPORADIC_OPERATOR(symbol, builder)        \
  template <class X, class Y>                     \
    requires ValueOperands<X, Y>                  \
  Value operator symbol(const X& x, const Y& y) { \
    return ops::builder(x, y);                    \
  }

SPORADIC_OPERATOR(+, Add)
SPORADIC_OPERATOR(-, Sub)
SPORADIC_OPERATOR(*, Mul)
SPORADIC_OPERATOR(/, Div)
SPORADIC_OPERATOR(%, FloorMod)
SPORADIC_OPERATOR(==, Equal)
SPORADIC_OPERATOR(!=, NotEqual)
SPORADIC_OPERATOR(<, Less)
SPORADIC_OPERATOR(<=, LessEqual)
SPORADIC_OPERATOR(>, Greater)
SPORADIC_OPERATOR(>=, GreaterEqual)
SPORADIC_OPERATOR(&&, LogicalAnd)
SPORADIC_OPERATOR(||, LogicalOr)

#undef SPORADIC_OPERATOR

Value operator-(std::same_as<Value> auto x) { return ops::Neg(x); }
Value operator!(std::same_as<Value> auto x) { return ops::LogicalNot(x); }

Value& operator+=(Value& x, const std::convertible_to<ValueLike> auto& y) { return x = x + y; }
Value& operator-=(Value& x, const std::convertible_to<ValueLike> auto& y) { return x = x - y; }
Value& operator*=(Value& x, const std::convertible_to<ValueLike> auto& y) { return x = x * y; }
Value& operator/=(Value& x, const std::convertible_to<ValueLike> auto& y) { return x = x / y; }

}  // namespace sporadic
