#pragma once

#include <sporadic/graph.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Graph and tensor files. A tensor file's format follows its extension: .npy, .npz, .safetensors,
// or one of text, which may add .gz: .csv, .tsv, .edges, .mtx, .json or .txt. FILE:NAME reads one
// array of several, and edges:FILE any text or .npy file as an edge list.
//
// Every file is written whole or not at all, and is on the disk when the call returns. It keeps the
// permissions of the file that it replaces.

namespace sporadic {

/// What one call may read. A file that exceeds a limit is refused.
struct ReadLimits {
  /// Bytes, for all the tensors that the call makes, those on the way included. A few bytes of a
  /// sparse or compressed file can stand for any number. The machine's memory is a limit too.
  int64_t memory = INT64_MAX;
  /// The inputs, constants, variables and nodes of a graph; and the tensors of its list outputs.
  int64_t nodes = 1'000'000;
  int64_t json_depth = 128;  ///< Up to 1,024.
  /// Leaves a graph's large tensors in their files, so that processes share them and `memory` does
  /// not count them. While the graph or its sessions live, a file may be replaced, as a save does,
  /// but must not be changed in place.
  bool map = false;
};

/// What a file is to be read as. What is left out stays as the file has it.
struct PartialSpec {
  std::optional<Layout> layout = {};
  std::optional<DType> dtype = {};
  Shape shape = Shape::Unknown();
  std::optional<DType> index_dtype = {};  ///< If left out, int32 unless that is too narrow.

  static PartialSpec From(const TensorSpec& spec) {
    return {spec.layout, spec.dtype, spec.shape, spec.index_dtype};
  }
};

/// In the file's own layout and dtype; a .txt file holds strings. Sparse entries arrive in
/// row-major order, with duplicates summed and stored zeros kept.
SPORADIC_API AnyTensor ReadTensor(const std::filesystem::path& path);
/// The same, converted as by `ConvertTensor`.
SPORADIC_API AnyTensor ReadTensor(const std::filesystem::path& path, const TensorSpec& spec,
                                  const ReadLimits& limits = {});
/// The same, converted only as far as `spec` says.
SPORADIC_API AnyTensor ReadTensorAs(const std::filesystem::path& path, const PartialSpec& spec,
                                    const ReadLimits& limits = {});

/// As `ReadTensor`, in the layout that the name says, whichever the file or `spec` has.
SPORADIC_API Tensor ReadDense(const std::filesystem::path& path);
SPORADIC_API Tensor ReadDense(const std::filesystem::path& path, const TensorSpec& spec,
                              const ReadLimits& limits = {});
SPORADIC_API CooTensor ReadCoo(const std::filesystem::path& path);
SPORADIC_API CooTensor ReadCoo(const std::filesystem::path& path, const TensorSpec& spec,
                               const ReadLimits& limits = {});
SPORADIC_API CsrTensor ReadCsr(const std::filesystem::path& path);
SPORADIC_API CsrTensor ReadCsr(const std::filesystem::path& path, const TensorSpec& spec,
                               const ReadLimits& limits = {});

SPORADIC_API void WriteTensor(const std::filesystem::path& path, const AnyTensor& tensor);

/// Changes layout and dtype, and checks the shape. Numbers are rounded to a float or complex dtype;
/// any other change of a value is refused. A sparse result is ordered as a file's is. A vector and
/// a single column stand for each other.
SPORADIC_API AnyTensor ConvertTensor(const AnyTensor& tensor, const TensorSpec& spec);

/// An object from input name to tensor JSON, converted to what `graph` declares. The parts of a
/// sparse input in the declared layout keep their order and duplicates.
SPORADIC_API TensorMap ReadInputs(const std::filesystem::path& path, const FuncGraph& graph,
                                  const ReadLimits& limits = {});
/// An object from name to tensor JSON.
SPORADIC_API std::string ToJson(const TensorMap& tensors);

/// A .sporadic model, or graph JSON with its tensor files. Saved weights that are damaged are
/// refused.
SPORADIC_API FuncGraph ReadGraph(const std::filesystem::path& path, const ReadLimits& limits = {});
/// The files that `json` refers to must be inside `folder`.
SPORADIC_API FuncGraph ParseGraph(std::string_view json, const std::filesystem::path& folder = ".",
                                  const ReadLimits& limits = {});
/// A path that ends in .sporadic gets one file with all the tensors. Any other gets graph JSON, and
/// large tensors go to files beside it, whose names start with its stem. No save deletes those.
SPORADIC_API void WriteGraph(const std::filesystem::path& path, const FuncGraph& graph);

/// A session's variables and random streams, as one .npz file that keeps every bit.
SPORADIC_API TensorMap ReadState(const std::filesystem::path& path, const ReadLimits& limits = {});
SPORADIC_API void WriteState(const std::filesystem::path& path, const TensorMap& state);

class Staging;

/// Writes several files under temporary names, and gives them their own only when all are complete.
/// Without `Commit`, nothing is left behind.
class SPORADIC_API FileBatch {
 public:
  FileBatch();
  FileBatch(const FileBatch&) = delete;
  FileBatch& operator=(const FileBatch&) = delete;
  ~FileBatch();

  void AddTensor(const std::filesystem::path& path, const AnyTensor& tensor);
  void AddState(const std::filesystem::path& path, const TensorMap& state);
  void AddText(const std::filesystem::path& path, std::string_view text);
  void Commit();

 private:
  std::unique_ptr<Staging> staging_;
};

}  // namespace sporadic
