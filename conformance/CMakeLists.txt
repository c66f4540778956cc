sporadic_add_folder(conformance
  SOURCES compare.cpp numbers.cpp trial.cpp
          growth/data.cpp growth/draw.cpp growth/dtypes.cpp growth/enlarge.cpp growth/form.cpp
          growth/hints.cpp growth/plan.cpp growth/positions.cpp growth/sizes.cpp growth/survey.cpp
          references/elementwise.cpp references/moves.cpp references/plain.cpp
          references/products.cpp references/reductions.cpp
          judges/agreement.cpp judges/closeness.cpp judges/gradient.cpp judges/gradient_check.cpp
          judges/laws.cpp judges/ordering.cpp judges/recorded.cpp judges/refusal.cpp
          judges/repetition.cpp
          case.cpp case_files.cpp examiner.cpp examples.cpp kit.cpp remote_examiner.cpp shrink.cpp
          worker.cpp
  USES sporadic_core sporadic_ops sporadic_runtime sporadic_io)
target_link_libraries(sporadic_conformance PRIVATE Boost::headers)

# The library finds its cases from its own place, in an installation and in the build folder.
install(DIRECTORY cases DESTINATION ${CMAKE_INSTALL_DATADIR}/sporadic)
file(RELATIVE_PATH cases ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_DATADIR}/sporadic/cases)
target_compile_definitions(sporadic_conformance PRIVATE SPORADIC_CASES_FROM_LIBRARY="${cases}")
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/sporadic)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/cases ${PROJECT_BINARY_DIR}/share/sporadic/cases SYMBOLIC)
