sporadic_add_room(ops SOURCES csr.cpp segment.cpp USES sporadic_core)
