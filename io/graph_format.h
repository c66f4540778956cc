#pragma once

namespace sporadic {

/// What is written. Every release reads all the versions before it.
inline constexpr int kGraphVersion = 1;

/// A file of this extension is a ZIP archive of the graph's JSON and its tensor files.
inline constexpr const char* kModelExtension = ".sporadic";
inline constexpr const char* kGraphMember = "graph.json";

}  // namespace sporadic
