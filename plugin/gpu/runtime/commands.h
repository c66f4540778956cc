#pragma once

#include <cstring>
#include <string>
#include <unordered_map>

#include "backend.h"

namespace sporadic::gpu {

/// Work for a stream, kept as plain bytes until it is submitted. Equal bytes are the same work, so
/// a list that recurs is recorded once, and from then on costs the driver a single call.
class Commands {
 public:
  bool empty() const { return count_ == 0; }

  /// `command(stream)` queues the work.
  template <class Command>
  void Add(const Command& command) {
    Insert(bytes_.size(), command);
  }
  template <class Command>
  void AddFirst(const Command& command) {
    Insert(0, command);
  }
  /// Leaves the list empty, even if it fails.
  void Submit(backend::Handle stream);

 private:
  /// Runs the command at `bytes`, and gives its end.
  using Runner = const char* (*)(backend::Handle stream, const char* bytes);

  struct Recording {
    std::shared_ptr<void> graph;
    uint64_t last_use;
  };

  template <class Command>
  void Insert(size_t position, Command command) {
    static_assert(std::is_trivially_copyable_v<Command>);
#if !defined(__CUDA_ARCH__) && !defined(__clang__)
    __builtin_clear_padding(&command);
#endif
    const Runner run = [](backend::Handle stream, const char* bytes) {
      alignas(Command) char copy[sizeof(Command)];
      (*static_cast<const Command*>(std::memcpy(copy, bytes, sizeof(Command))))(stream);
      return bytes + sizeof(Command);
    };
    char entry[sizeof(run) + sizeof(command)];
    std::memcpy(entry, static_cast<const void*>(&run), sizeof(run));
    std::memcpy(entry + sizeof(run), static_cast<const void*>(&command), sizeof(command));
    bytes_.insert(position, entry, sizeof(entry));
    ++count_;
  }

  static void RunAll(backend::Handle stream, std::string_view bytes);
  /// Null while the work that is being submitted is not worth one.
  std::shared_ptr<void> FindRecording();

  std::string bytes_;
  int64_t count_ = 0;
  std::string submitted_;
  uint64_t submissions_ = 0;
  std::unordered_map<size_t, int> sightings_;  // By hash.
  std::unordered_map<std::string, Recording> recordings_;
};

}  // namespace sporadic::gpu
