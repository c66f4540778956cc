sporadic_add_room(conformance
  SOURCES case.cpp compare.cpp ordering.cpp runner.cpp
  USES sporadic_core sporadic_ops sporadic_runtime sporadic_io)

install(DIRECTORY cases DESTINATION ${CMAKE_INSTALL_DATADIR}/sporadic)
