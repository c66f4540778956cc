sporadic_add_room(ops
  SOURCES definition.cpp ragged.cpp segment.cpp set.cpp shard.cpp text.cpp
          coo/dense.cpp coo/features.cpp coo/rows.cpp coo/structure.cpp coo/union.cpp
          csr/arithmetic.cpp csr/operand.cpp csr/plain.cpp csr/structure.cpp
  USES sporadic_core)
