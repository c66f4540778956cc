add_executable(memory_probe memory_probe.cpp)
target_link_libraries(memory_probe PRIVATE sporadic TBB::tbb)
# Vectorising its strided loads would only slow them.
target_compile_options(memory_probe PRIVATE -fno-tree-vectorize)
