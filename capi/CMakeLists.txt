sporadic_add_folder(capi
  SOURCES c_api.cpp options.cpp signature.cpp status.cpp tensors.cpp
  USES sporadic_core sporadic_runtime sporadic_io)
target_compile_definitions(sporadic_capi PRIVATE SPORADIC_VERSION="${PROJECT_VERSION}")
