sporadic_add_folder(io
  SOURCES content_name.cpp file.cpp file_batch.cpp graph_reader.cpp graph_writer.cpp json.cpp
          layout.cpp layout_coo.cpp layout_csr.cpp limits_in_force.cpp number.cpp permissions.cpp
          references.cpp staging.cpp state_file.cpp tensor_file.cpp tensor_name.cpp
          tensor_store.cpp text.cpp
          formats/formats.cpp formats/mtx.cpp formats/npy.cpp formats/npy_archive.cpp
          formats/npz.cpp formats/packing.cpp formats/tensor_json.cpp formats/txt.cpp
          formats/zip_reader.cpp formats/zip_writer.cpp formats/arrays.cpp formats/cells.cpp
          formats/csv.cpp formats/edges.cpp formats/records.cpp formats/safetensors.cpp
          formats/table.cpp scoring/feeder.cpp scoring/result_format.cpp scoring/row_stream.cpp
          scoring/score.cpp
  USES sporadic_core sporadic_ops nlohmann_json::nlohmann_json PkgConfig::libzip BZip2::BZip2
       ZLIB::ZLIB Boost::headers)
