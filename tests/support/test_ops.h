#pragma once

#include <sporadic/graph.h>

// Operators that exist for the tests alone. They use each feature of the kernel
// interface, through the public headers, as a plugin would.

namespace sporadic::test {

/// (x T [...], y T [...]) -> sum, for float32 and int64. Refuses a negative element of x.
extern const PrimitivePtr kPrimTestAdd;
/// (pieces list of string [N]) -> joined string [N], with the attribute `separator` = "-".
extern const PrimitivePtr kPrimTestJoin;
/// (x int64 [N]) -> buckets list of int64 [?], total int64 []: x split by its remainder modulo the
/// required attribute `count`. Its kernel on "mock" is broken: it gives no output.
extern const PrimitivePtr kPrimTestBucket;
/// (resource int64 [N], step int64 [N]), stateful: adds step, reversed, to the variable in place.
/// A node named "direct" does so without `Update`.
extern const PrimitivePtr kPrimTestAccumulate;
/// (resource, value), stateful: replaces the variable.
extern const PrimitivePtr kPrimTestAssign;
/// (x) -> y, which is x itself, uncopied. It has one optional attribute of each type: `flag`,
/// `count`, `scale`, `label`, `counts`, `scales` and `labels`.
extern const PrimitivePtr kPrimTestForward;

}  // namespace sporadic::test
