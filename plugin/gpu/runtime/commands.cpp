#include "runtime/commands.h"

#include <cstdlib>
#include <utility>

namespace sporadic::gpu {
namespace {

// Recording costs as much as some ten submissions, and each recording holds memory in the driver.
constexpr int64_t kFewestRecorded = 3;
constexpr int kSightingsBeforeRecording = 3;
constexpr size_t kMostRecordings = 64;
constexpr size_t kLongestMemory = 4096;

bool MayRecord() {
  static const bool may = std::getenv("SPORADIC_NO_CUDA_GRAPHS") == nullptr;
  return may;
}

}  // namespace

void Commands::RunAll(backend::Handle stream, std::string_view bytes) {
  for (const char* next = bytes.data(); next != bytes.data() + bytes.size();) {
    Runner run = nullptr;
    std::memcpy(static_cast<void*>(&run), next, sizeof(run));
    next = run(stream, next + sizeof(run));
  }
}

std::shared_ptr<void> Commands::FindRecording() {
  ++submissions_;
  if (const auto found = recordings_.find(submitted_); found != recordings_.end()) {
    found->second.last_use = submissions_;
    return found->second.graph;
  }
  if (sightings_.size() == kLongestMemory) sightings_.clear();
  int& sightings = sightings_[std::hash<std::string>()(submitted_)];
  if (++sightings < kSightingsBeforeRecording) return nullptr;
  sightings = 0;
  std::erase_if(recordings_, [&](const auto& recording) {
    return submissions_ - recording.second.last_use > kLongestMemory;
  });
  if (recordings_.size() == kMostRecordings) return nullptr;
  std::shared_ptr<void> graph =
      backend::Record([bytes = submitted_](backend::Handle stream) { RunAll(stream, bytes); });
  if (graph) recordings_.emplace(submitted_, Recording{graph, submissions_});
  return graph;
}

void Commands::Submit(backend::Handle stream) {
  submitted_.swap(bytes_);
  bytes_.clear();
  const bool is_long = std::exchange(count_, 0) >= kFewestRecorded;
  const std::shared_ptr<void> graph = is_long && MayRecord() ? FindRecording() : nullptr;
  graph ? backend::Replay(stream, graph) : RunAll(stream, submitted_);
}

}  // namespace sporadic::gpu
