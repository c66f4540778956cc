sporadic_add_gpu(gpu backend.cu)
