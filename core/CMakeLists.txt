sporadic_add_folder(core
  SOURCES allowance.cpp body.cpp composite.cpp dtype.cpp element.cpp fork.cpp graph.cpp
          graph_print.cpp heap.cpp infer.cpp ir.cpp match.cpp message.cpp number.cpp parts.cpp
          primitive.cpp quota.cpp rewrite.cpp graph_copier.cpp seeded_hash.cpp shape.cpp sparse.cpp
          suggestion.cpp tensor.cpp library_path.cpp mapping.cpp
  USES fmt::fmt imported::xxhash ${CMAKE_DL_LIBS})

if(LINUX)
  target_sources(sporadic_core PRIVATE static_guards.cpp)
  target_link_options(sporadic PRIVATE
    LINKER:--wrap=__cxa_guard_acquire,--wrap=__cxa_guard_release,--wrap=__cxa_guard_abort)
endif()
