sporadic_add_room(core
  SOURCES allowance.cpp dtype.cpp element.cpp graph.cpp graph_print.cpp infer.cpp ir.cpp memory.cpp
          message.cpp parts.cpp primitive.cpp rewriter.cpp shape.cpp sparse.cpp tensor.cpp
  USES fmt::fmt)
