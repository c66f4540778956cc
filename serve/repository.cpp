#include "repository.h"

#include <sys/stat.h>

#include <charconv>
#include <condition_variable>
#include <set>

#include "log.h"

namespace sporadic::serve {
namespace {

namespace fs = std::filesystem;

constexpr auto kBetweenLooks = std::chrono::milliseconds(500);
/// For a failure that is not the files' own, such as a lack of memory.
constexpr auto kBeforeRetry = std::chrono::minutes(1);

/// Changes when a file at `place` does.
std::string StampOf(const fs::path& place) {
  std::set<fs::path> files{place};
  std::error_code error;
  for (fs::recursive_directory_iterator next(place, error), end; !error && next != end;
       next.increment(error)) {
    files.insert(*next);
  }
  std::string stamp;
  for (const fs::path& file : files) {
    struct stat status = {};
    stat(file.c_str(), &status);
    if (S_ISDIR(status.st_mode)) status = {};
    stamp += fmt::format("{} {} {} {}.{}\n", file.string(), status.st_ino, status.st_size,
                         status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  }
  return stamp;
}

fs::path GraphIn(const fs::path& folder) {
  for (const char* name : {"model.sporadic", "graph.json"}) {
    if (fs::exists(folder / name)) return folder / name;
  }
  Refuse("{} has no model.sporadic or graph.json", folder.string());
}

bool IsServed(const Versions::value_type& version) { return version.second.model != nullptr; }

}  // namespace

std::optional<int64_t> ParseVersion(std::string_view digits) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  const bool is_valid =
      error == std::errc() && end == digits.data() + digits.size() && digits[0] != '-';
  return is_valid ? std::optional(number) : std::nullopt;
}

Repository::Repository(const Options& options)
    : options_(&options), is_folder_(fs::is_directory(options.models)) {
  Refresh(true);
  for (const auto& [name, versions] : *catalog_) {
    if (std::ranges::none_of(versions, IsServed)) awaited_.push_back(name);
  }
  if (catalog_->empty()) Refuse("{} has no NAME/VERSION/model.sporadic", options.models.string());
  if (awaited_.size() == catalog_->size())
    throw Error(catalog_->begin()->second.begin()->second.error);
  follower_ = std::jthread(std::bind_front(&Repository::Follow, this));
}

void Repository::ExpectReady() const {
  const std::shared_ptr<const Catalog> models = catalog();
  for (const std::string& name : awaited_) {
    if (models->contains(name) && std::ranges::none_of(models->at(name), IsServed)) {
      Refuse(kUnavailable, "model {:?} cannot be loaded; see the server's log", name);
    }
  }
}

std::shared_ptr<const Catalog> Repository::catalog() const {
  const std::scoped_lock lock(mutex_);
  return catalog_;
}

std::map<std::string, Repository::VersionPaths> Repository::Survey() const {
  if (!is_folder_) return {{options_->models.stem().string(), {{1, options_->models}}}};
  std::map<std::string, VersionPaths> models;
  for (const fs::path& folder : fs::directory_iterator(options_->models)) {
    const std::string name = folder.filename().string();
    std::error_code error;
    if (name.starts_with('.') || !fs::is_directory(folder, error)) continue;
    VersionPaths& places = models[name];
    for (fs::directory_iterator next(folder, error), end; !error && next != end;
         next.increment(error)) {
      if (const auto number = ParseVersion(next->path().filename().string())) {
        places[*number] =
            std::max(places[*number], next->path());  // Of 7 and 007, always the same.
      }
    }
  }
  return models;
}

void Repository::Refresh(bool is_first) {
  const std::map<std::string, VersionPaths> found = Survey();
  // No version at all is more likely a volume that has gone than a wish to serve nothing.
  if (std::ranges::all_of(found, [](const auto& model) { return model.second.empty(); })) return;
  Catalog models = *catalog();
  for (const auto& [name, places] : found) {
    Versions& versions = models[name];
    const Versions old = versions;
    versions = Refreshed(name, places, old, is_first);
    const bool has_changed = versions != old;
    if (versions.empty()) models.erase(name);
    if (has_changed) Publish(models);
  }
  if (std::erase_if(models, [&](const auto& model) { return !found.contains(model.first); }) > 0) {
    Publish(models);
  }
}

Versions Repository::Refreshed(const std::string& name, const VersionPaths& places, Versions old,
                               bool is_first) const {
  Versions versions;
  int served = 0;
  for (const auto& [number, place] : places) {
    if (served == options_->versions) break;
    Version& version = versions[number] = old[number];
    // Files that have changed since the last look may still be on their way.
    const std::string stamp = StampOf(place);
    const bool is_settled = std::exchange(version.seen, stamp) == stamp || is_first;
    if (is_settled &&
        (stamp != version.tried || std::chrono::steady_clock::now() > version.retry)) {
      Load(name, number, place, version);
    }
    if (version.model) ++served;
  }
  if (const auto last = std::ranges::find_if(old, IsServed); served == 0 && last != old.end()) {
    versions.insert(*last);
  }
  return versions;
}

void Repository::Load(const std::string& name, int64_t number, const fs::path& place,
                      Version& version) const {
  version.tried = version.seen;
  version.retry = std::chrono::steady_clock::time_point::max();
  try {
    const fs::path file = is_folder_ ? GraphIn(place) : place;
    auto model =
        std::make_shared<const Model>(name, number, ReadGraph(file, options_->files), *options_);
    const fs::path feeds = place / "warmup.json";
    if (is_folder_ && fs::exists(feeds)) {
      model->Warm(feeds, options_->files);
    } else {
      model->Warm();
    }
    version.model = std::move(model);
    version.error.clear();
    Log("loaded", {{"model", name}, {"version", std::to_string(number)}});
  } catch (const std::exception& failure) {
    const auto* error = dynamic_cast<const Error*>(&failure);
    if (error == nullptr || error->kind() != ErrorKind::kBadInput) {
      version.retry = std::chrono::steady_clock::now() + kBeforeRetry;
    }
    version.error = failure.what();
    Log("load_failed",
        {{"model", name}, {"version", std::to_string(number)}, {"error", version.error}});
  }
}

void Repository::Publish(const Catalog& catalog) {
  auto other = std::make_shared<const Catalog>(catalog);
  {
    const std::scoped_lock lock(mutex_);
    catalog_.swap(other);
  }
  for (const auto& [name, versions] : *other) {
    const auto model = catalog.find(name);
    for (const auto& [number, version] : versions) {
      if (version.model && (model == catalog.end() || !model->second.contains(number))) {
        Log("unloaded", {{"model", name}, {"version", std::to_string(number)}});
      }
    }
  }
}

void Repository::Follow(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any alarm;
  std::string reported;
  while (!alarm.wait_for(lock, stop, kBetweenLooks, [&] { return stop.stop_requested(); })) {
    try {
      Refresh(false);
      reported.clear();
    } catch (const std::exception& error) {
      if (std::exchange(reported, error.what()) != error.what())
        Log("scan_failed", {{"error", reported}});
    }
  }
}

}  // namespace sporadic::serve
