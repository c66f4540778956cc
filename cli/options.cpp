#include "options.h"

#include <cmath>

namespace sporadic::cli {

std::string NotEmpty(const std::string& file) { return file.empty() ? "expected a file" : ""; }

void AddNamedFiles(CLI::App& command, const std::string& option, std::vector<NamedFile>& files,
                   const std::string& help) {
  const auto split = [option, &files](const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      const size_t equals = value.find('=');
      if (equals == std::string::npos || equals == 0 || equals + 1 == value.size()) {
        throw CLI::ValidationError(option, "expected NAME=FILE, not \"" + value + "\"");
      }
      files.emplace_back(value.substr(0, equals), value.substr(equals + 1));
    }
  };
  command.add_option_function<std::vector<std::string>>(option, split, help)
      ->type_name("NAME=FILE")
      ->allow_extra_args(false);
}

void AddPlugins(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--plugin", arguments.plugins,
                  "Load operators, kernels or a device; may be repeated")
      ->type_name("LIBRARY")
      ->allow_extra_args(false);
}

void AddDeviceOptions(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--device", arguments.session.device,
                  "Where nodes run: cpu (the default), or a plugin's device")
      ->type_name("NAME");
  command
      .add_option("--threads", arguments.session.threads,
                  "Threads for large work (default: one a core); no result depends on it")
      ->type_name("N")
      ->check(CLI::Range(1, 1024).description(""));
  AddPlugins(command, arguments);
}

void AddMemoryLimit(CLI::App& command, Arguments& arguments) {
  const auto limit_memory = [&](int64_t bytes) {
    arguments.limits.memory = arguments.session.memory_limit = bytes;
  };
  command
      .add_option_function<int64_t>("--memory-limit", limit_memory,
                                    "Refuse a file or a run whose tensors take more, such as 2GB")
      ->transform(CLI::AsSizeValue(true).description(""))
      ->check(CLI::Range(int64_t{0}, INT64_MAX - 1).description(""))
      ->type_name("SIZE");
}

void AddReadingOptions(CLI::App& command, Arguments& arguments) {
  command.add_flag("--map", arguments.maps,
                   "Leave large tensors in the graph's files, which must then not change");
  command
      .add_option("--node-limit", arguments.limits.nodes,
                  "Refuse a graph with more nodes (default: 1000000)")
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("N");
  command
      .add_option("--nesting-limit", arguments.limits.json_depth,
                  "Refuse JSON that nests deeper (default: 128)")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
}

void AddGraph(CLI::App& command, Arguments& arguments) {
  command.add_option("GRAPH", arguments.graph, "A .sporadic model, or a graph in JSON")
      ->type_name("")
      ->required();
  AddMemoryLimit(command, arguments);
  AddReadingOptions(command, arguments);
}

void AddNewGraph(CLI::App& command, Arguments& arguments) {
  command
      .add_option("-o", arguments.new_graph,
                  "A .sporadic model, or JSON with its tensor files beside it")
      ->type_name("NEW_GRAPH")
      ->check(NotEmpty)
      ->required();
}

void AddGraphOptions(CLI::App& command, Arguments& arguments) {
  AddGraph(command, arguments);
  AddDeviceOptions(command, arguments);
  command.add_flag_callback(
      "--no-fallback", [&] { arguments.session.fallback = false; },
      "Refuse a node that has no kernel on the device, rather than use the CPU");
  command.add_flag_callback(
      "--no-optimize", [&] { arguments.session.optimize = false; },
      "Run the nodes as they are: fold, merge and fuse none");
  command.add_flag_callback(
      "--no-fuse", [&] { arguments.session.fuse = false; }, "Optimise, but fuse no nodes");
}

void AddInputOptions(CLI::App& command, Arguments& arguments) {
  AddNamedFiles(command, "--input", arguments.inputs,
                "Feed an input from a tensor file, converted as declared; may be repeated");
  command
      .add_option("--inputs", arguments.feeds, "Feed inputs from one object of name to tensor JSON")
      ->type_name("FEEDS.json")
      ->check(NotEmpty);
}

void AddConversion(CLI::App& command, Conversion& conversion) {
  command.add_option("IN", conversion.from, "The tensor file to read")->type_name("")->required();
  command.add_option("OUT", conversion.to, "The one to write")->type_name("")->required();
  command.add_option("--layout", conversion.layout, "dense, coo or csr (default: IN's)")
      ->check(CLI::IsMember({"dense", "coo", "csr"}).description(""))
      ->type_name("LAYOUT");
  command.add_option("--dtype", conversion.dtype, "Such as float32 (default: IN's)")
      ->type_name("DTYPE");
  command.add_option("--shape", conversion.shape, "The shape to read IN as, such as 2708,-1")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(kUnknown, INT64_MAX).description(""))
      ->type_name("DIMS");
}

void AddTimeout(CLI::App& command, const std::string& help,
                const std::function<void(std::chrono::duration<double>)>& set) {
  const auto check_and_set = [set](double seconds) {
    if (std::isnan(seconds)) throw CLI::ValidationError("--timeout", "it is not a number");
    set(std::chrono::duration<double>(seconds));
  };
  command.add_option_function<double>("--timeout", check_and_set, help)
      ->type_name("SECONDS")
      ->check(CLI::Range(0.01, 1e6).description(""));
}

void AddOnly(CLI::App& command, Arguments& arguments) {
  command.add_option("--only", arguments.only, "Compute only this output; may be repeated")
      ->type_name("NAME")
      ->allow_extra_args(false);
}

void AddScoreOptions(CLI::App& command, Arguments& arguments) {
  ScoreOptions& options = arguments.score;
  command.add_option("TABLE", arguments.table, "A CSV file with a header; it may be gzipped")
      ->type_name("")
      ->required();
  command.add_option("-o", arguments.result, "The result: .csv or .tsv, which may add .gz")
      ->type_name("OUT.csv")
      ->required();
  command.add_option("--keep", options.keep, "Repeat this column in the result; may be repeated")
      ->type_name("COLUMN")
      ->allow_extra_args(false);
  command.add_flag_callback(
      "--verbatim", [&] { options.guard_formulas = false; },
      "Write text unchanged, even if a spreadsheet would run it as a formula");
  const auto add_defaults = [&options](const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      const size_t equals = value.find('=');
      options.defaults[equals == value.npos ? "" : value.substr(0, equals)] =
          value.substr(equals + 1);
    }
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--default", add_defaults,
          "What an empty field stands for; without COLUMN, for all integers")
      ->type_name("[COLUMN=]VALUE")
      ->allow_extra_args(false);
  command.add_option("--batch", options.batch, "The rows of one run (default: 1024)")
      ->type_name("N")
      ->check(CLI::Range(1, INT32_MAX).description(""));
  AddOnly(command, arguments);
}

void AddServeOptions(CLI::App& command, serve::Options& options) {
  const auto add_count = [&](const char* name, auto& count, const std::string& help) {
    command.add_option(name, count, help + " (default: " + std::to_string(count) + ")")
        ->type_name("N")
        ->check(CLI::Range(1, 1 << 20).description(""));
  };
  const auto add_size = [&](const char* name, int64_t& bytes, int64_t most,
                            const std::string& help) {
    command.add_option(name, bytes, help + " (default: " + std::to_string(bytes >> 20) + "MiB)")
        ->type_name("SIZE")
        ->transform(CLI::AsSizeValue(true).description(""))
        ->check(CLI::Range(int64_t{1}, most).description(""));
  };
  serve::Limits& limits = options.limits;
  command
      .add_option("MODELS", options.models,
                  "One graph file, or a folder of NAME/VERSION/model.sporadic")
      ->type_name("")
      ->required();
  command
      .add_option("--host", options.host,
                  "Where to listen (default: 127.0.0.1; 0.0.0.0 is everywhere)")
      ->type_name("ADDRESS")
      ->check([](const std::string& host) { return host.empty() ? "expected an address" : ""; });
  command.add_option("--port", options.port, "The port, or 0 for any free one (default: 8000)")
      ->type_name("N")
      ->check(CLI::Range(0, 65535).description(""));
  add_count("--versions", options.versions, "Serve this many of each model's highest versions");
  add_count("--batch", options.batch, "Merge up to this many requests, if rows are independent");
  add_size("--body-limit", limits.body, INT32_MAX, "The longest request");
  add_size("--answer-limit", limits.answer, INT32_MAX, "The longest answer");
  add_size("--buffer-limit", limits.buffers, INT64_MAX, "For all requests and answers under way");
  add_size("--memory-limit", limits.memory, INT64_MAX, "For the runs of each version of a model");
  add_count("--connection-limit", limits.connections, "The most open connections");
  add_count("--queue-limit", limits.queue, "The most requests that wait for a thread");
  AddTimeout(
      command, "For a request to arrive, to wait, to run, and to be read (default: 30)",
      [&limits](auto time) { limits.time = std::chrono::ceil<std::chrono::milliseconds>(time); });
}

}  // namespace sporadic::cli
