sporadic_add_room(core
  SOURCES dtype.cpp element.cpp graph.cpp graph_print.cpp infer.cpp ir.cpp memory.cpp message.cpp
          parts.cpp primitive.cpp shape.cpp sparse.cpp tensor.cpp
  USES fmt::fmt)
