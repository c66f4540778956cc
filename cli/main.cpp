#include <sporadic/device.h>

#include <cstdio>
#include <iostream>

#include "options.h"

namespace sporadic::cli {
namespace {

constexpr int kRefused = 1;
constexpr int kWrongUsage = 2;

constexpr const char* kTensorFiles =
    "A tensor file is .npy, .npz or .safetensors, or text: .csv, .tsv, .edges, .mtx, .json or\n"
    ".txt, which may add .gz. FILE:NAME is one array of several. edges:FILE reads any text, or a\n"
    "2 x E array, as edges. header:FILE and noheader:FILE say what a table's first line is.\n\n";

using Command = int (*)(const Arguments&);

/// After parsing, `chosen` is the command to run.
void AddCommands(CLI::App& app, Arguments& arguments, Command& chosen) {
  const auto add = [&](const char* name, Command command, const char* summary,
                       const std::string& footer) -> CLI::App& {
    return *app.add_subcommand(name, summary)->footer(footer)->callback([&chosen, command] {
      chosen = command;
    });
  };

  CLI::App& run = add("run", Run, "Run a graph once, and summarise its outputs",
                      std::string(kTensorFiles) +
                          "Example:\n  sporadic run graph.json --input adj=edges.mtx --input "
                          "x=features.npy --output y=y.npy");
  AddInputOptions(run, arguments);
  AddNamedFiles(run, "--output", arguments.outputs,
                "Write an output to a tensor file; may be repeated");
  AddOnly(run, arguments);
  run.add_flag("--json", arguments.json, "Print all outputs as tensor JSON, and nothing else");
  run.add_option("--profile", arguments.trace,
                 "Write a Chrome trace, and print the time of each node")
      ->type_name("TRACE.json")
      ->check(NotEmpty);
  run.add_option("--load-state", arguments.state_to_load,
                 "First restore all variables and random streams")
      ->type_name("STATE.npz")
      ->check(NotEmpty);
  run.add_option("--save-state", arguments.state_to_save,
                 "Afterwards save all variables and random streams")
      ->type_name("STATE.npz")
      ->check(NotEmpty);
  AddGraphOptions(run, arguments);

  CLI::App& score =
      add("score", Score, "Run a model over the rows of a CSV file, and write its outputs",
          "Columns feed the inputs of their names. An input of shape [N, K] takes the columns\n"
          "NAME_0, NAME_1 and so on, and such an output is written so.\n\n"
          "Example:\n  sporadic score model.sporadic visits.csv.gz -o scores.csv --keep id");
  AddGraphOptions(score, arguments);
  AddScoreOptions(score, arguments);

  CLI::App& serve =
      add("serve", Serve, "Serve models over HTTP, until SIGTERM",
          "It speaks the Open Inference Protocol under /v2, and TensorFlow Serving's REST API\n"
          "under /v1. A new version folder is loaded while the old one serves.\n\n"
          "Example:\n  sporadic serve model.sporadic &\n"
          "  curl -d '{\"instances\": [[1, 2]]}' localhost:8000/v1/models/model:predict");
  AddServeOptions(serve, arguments.serve);
  AddReadingOptions(serve, arguments);
  AddDeviceOptions(serve, arguments);

  CLI::App& bench =
      add("bench", Bench, "Time warm runs of a graph, with all checks on and files not counted",
          std::string(kTensorFiles) +
              "Example:\n  sporadic bench graph.json --input adj=edges.npz --input x=features.npy "
              "--repeat 50");
  AddInputOptions(bench, arguments);
  bench.add_option("--repeat", arguments.repeat, "How many runs to time (default: 20)")
      ->type_name("N")
      ->check(CLI::Range(1, 100'000'000).description(""));
  bench.add_flag("--json", arguments.json, "Print the figures as one JSON object");
  AddGraphOptions(bench, arguments);

  CLI::App& check =
      add("check", Check, "Compile a graph, and print it with its dtypes, shapes and devices",
          "Example:\n  sporadic check graph.json --dot | dot -Tsvg > graph.svg");
  check.add_flag("--dot", arguments.dot, "Print it for Graphviz");
  AddGraphOptions(check, arguments);

  CLI::App& grad =
      add("grad", Grad, "Write a graph that also gives gradients",
          "Each NAME gets an output grad_NAME: the gradient of the sum of OUTPUT, dense "
          "or, for a sparse\nvalue, one number for each stored entry.\n\n"
          "Example:\n  sporadic grad model.sporadic --of y --wrt adj --wrt x -o grad.sporadic");
  AddGraph(grad, arguments);
  grad.add_option("--of", arguments.of, "The output to differentiate")
      ->type_name("OUTPUT")
      ->required();
  grad.add_option("--wrt", arguments.wrt, "An input, constant or variable; may be repeated")
      ->type_name("NAME")
      ->allow_extra_args(false)
      ->required();
  AddNewGraph(grad, arguments);
  AddPlugins(grad, arguments);

  CLI::App& quantize =
      add("quantize", QuantizeModel, "Write a graph whose embedding tables are smaller",
          "It prints each table's size and error.\n\n"
          "Example:\n  sporadic quantize model.sporadic --bits 8 -o small.sporadic");
  AddGraph(quantize, arguments);
  quantize
      .add_option("--bits", arguments.bits, "8 or 4 for integers, or 16 for float16 (default: 8)")
      ->type_name("N")
      ->check(CLI::IsMember({4, 8, 16}).description(""));
  AddNewGraph(quantize, arguments);
  AddPlugins(quantize, arguments);

  CLI::App& convert =
      add("convert", Convert, "Write a tensor file in another format, layout or dtype",
          std::string(kTensorFiles) +
              "Example:\n  sporadic convert edges:edge.csv.gz adjacency.npz --layout csr");
  AddConversion(convert, arguments.conversion);
  AddMemoryLimit(convert, arguments);

  CLI::App& ops = add("ops", Ops, "List the operators, or describe one",
                      "Example:\n  sporadic ops SparseSegmentMean");
  ops.add_option("NAME", arguments.op, "The operator to describe")->type_name("");
  ops.add_flag("--json", arguments.json, "Print the declarations as a JSON array");
  ops.add_flag("--markdown", arguments.markdown, "Print them as a reference page")
      ->excludes("--json");
  AddPlugins(ops, arguments);

  CLI::App& conform =
      add("conform", Conform, "Judge a device on recorded cases, large ones and gradients",
          "A case with no kernel on the device is skipped. It fails if any case fails or none "
          "passes.\n\nExample:\n  sporadic conform --op CSRMM --plugin libmine.so --device mine");
  conform
      .add_option("PATH", arguments.conform.paths,
                  "Case files, or folders of them (default: the installed ones)")
      ->type_name("");
  conform.add_option("--op", arguments.conform.ops, "Only this operator; may be repeated")
      ->type_name("NAME")
      ->allow_extra_args(false);
  conform.add_option("--seed", arguments.conform.seed, "Draw other large cases (default: 0)")
      ->type_name("N")
      ->check(CLI::Range(int64_t{0}, INT64_MAX).description(""));
  conform
      .add_option("--rounds", arguments.conform.rounds,
                  "Rounds of large cases (default: 1 to 4, more for fewer operators)")
      ->type_name("N")
      ->check(CLI::Range(0, 100).description(""));
  AddTimeout(conform, "When a case counts as hung (default: 10)",
             [&](auto time) { arguments.conform.timeout = time; });
  conform.add_flag("--json", arguments.json, "Print the report as one JSON object");
  conform.add_option("--junit", arguments.junit, "Also write the report as JUnit XML")
      ->type_name("FILE")
      ->check(NotEmpty);
  AddDeviceOptions(conform, arguments);
}

int Main(int argc, char** argv) {
  CLI::App app("Sporadic runs graphs of sparse, segment and ragged tensor operators.", "sporadic");
  app.set_version_flag("--version", "sporadic " SPORADIC_VERSION);
  app.require_subcommand(0, 1);
  Arguments arguments;
  Command command = nullptr;
  AddCommands(app, arguments, command);
  app.footer(
      "Each command has its own --help.\nExit status: 0 done; 1 something was refused, or a case "
      "failed; 2 wrong usage.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  }
  if (command == nullptr) {
    std::cerr << app.help();
    return kWrongUsage;
  }

  for (const std::string& plugin : arguments.plugins) LoadPlugin(plugin);
  const int status = command(arguments);
  if (std::fflush(stdout) != 0) throw Error("cannot write to standard output");
  return status;
}

}  // namespace
}  // namespace sporadic::cli

int main(int argc, char** argv) {
  try {
    return sporadic::cli::Main(argc, argv);
  } catch (const std::bad_alloc&) {
    std::cerr << "sporadic: out of memory\n";
  } catch (const std::exception& error) {
    std::cerr << "sporadic: " << error.what() << '\n';
  }
  return sporadic::cli::kRefused;
}
