#pragma once

#include "unified/csr.h"

namespace sporadic::cpu {

/// Whether the columns of one task's rows are inside the matrix, and ascend in each row.
bool AreCanonicalRows(const CsrBatch& x, int64_t first_row, int64_t count);

/// With columns ascending in each row, and duplicates summed. It is in scratch memory, unless it is
/// `x` itself.
CsrBatch Canonical(KernelContext& context, const CsrBatch& x);

}  // namespace sporadic::cpu
