sporadic_add_gpu(gpu backend.cu failure.cpp)
target_link_libraries(gpu PRIVATE fmt::fmt)
