#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "model.h"

namespace sporadic::serve {

struct Version {
  std::shared_ptr<const Model> model;  ///< Null until it has loaded.
  /// Why its files, as they are now, cannot be loaded. Earlier ones may still be served.
  std::string error;
  std::string seen;   ///< The stamp of its files at the last look.
  std::string tried;  ///< That of the last ones that were read.
  std::chrono::steady_clock::time_point retry = std::chrono::steady_clock::time_point::max();

  bool operator==(const Version&) const = default;
};
using Versions = std::map<int64_t, Version, std::greater<>>;
using Catalog = std::map<std::string, Versions, std::less<>>;

/// The number that a folder's name or a route spells, if any.
std::optional<int64_t> ParseVersion(std::string_view digits);

/// The models on disk. A thread follows their changes, and loads new versions beside the old.
class Repository {
 public:
  /// Loads what is there, and refuses to start with nothing to serve.
  explicit Repository(const Options& options);

  /// It never changes; a later call may give a newer one.
  std::shared_ptr<const Catalog> catalog() const;
  /// Refuses while a model that was there at the start cannot answer. One that comes later does not
  /// count, or a bad copy would take all replicas out of service.
  void ExpectReady() const;

 private:
  using VersionPaths = std::map<int64_t, std::filesystem::path, std::greater<>>;

  std::map<std::string, VersionPaths> Survey() const;
  void Refresh(bool is_first);
  Versions Refreshed(const std::string& name, const VersionPaths& places, Versions old,
                     bool is_first) const;
  void Load(const std::string& name, int64_t number, const std::filesystem::path& place,
            Version& version) const;
  void Publish(const Catalog& catalog);
  void Follow(const std::stop_token& stop);

  const Options* options_;
  const bool is_folder_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Catalog> catalog_ = std::make_shared<Catalog>();
  std::vector<std::string> awaited_;
  std::jthread follower_;
};

}  // namespace sporadic::serve
