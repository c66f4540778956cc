sporadic_add_room(common
  SOURCES control.cpp
  USES sporadic_core sporadic_ops sporadic_runtime)
