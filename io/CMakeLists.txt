sporadic_add_room(io
  SOURCES file.cpp file_batch.cpp graph_reader.cpp graph_writer.cpp json.cpp layout.cpp
          layout_coo.cpp layout_csr.cpp
          limits_in_force.cpp number.cpp state_file.cpp tensor_file.cpp text.cpp
          formats/mtx.cpp formats/npy.cpp formats/npy_archive.cpp formats/npz.cpp
          formats/tensor_json.cpp formats/txt.cpp
  USES sporadic_core sporadic_ops nlohmann_json::nlohmann_json PkgConfig::libzip)
