#include "base/text.hpp"
#include "cli/commands.hpp"
#include "version.hpp"

namespace {

using namespace skelbench;

struct Command {
  const char* name;
  int (*handle)(CommandLine&);
  const char* summary;
};

constexpr std::array kCommands{
    Command{"run", handle_run_command, "train and evaluate the grid in a YAML file"},
    Command{"status", handle_status_command, "show which runs are done, running or failed"},
    Command{"table", handle_table_command, "show an experiment's scores over its seeds"},
    Command{"compare", handle_compare_command, "show how runs differ, and their results"},
    Command{"report", handle_report_command, "write tables and figures as one HTML file"},
    Command{"query", handle_query_command, "read the results with SQL"},
    Command{"collect", handle_collect_command, "import runs from other results directories"},
    Command{"prune", handle_prune_command, "delete old checkpoints and weights"},
    Command{"predict", handle_predict_command, "classify clips with a trained model"},
    Command{"embed", handle_embed_command, "write a trained model's features of clips"},
    Command{"plugins", handle_plugins_command, "list, show, check or create plugins"},
    Command{"data", handle_data_command, "inspect a data set"}};

/// An internal command that is not listed in the help.
constexpr Command kSlurmTask{"slurm-task", handle_slurm_task_command, ""};

void print_help(std::FILE* stream) {
  fmt::print(stream, "skelbench COMMAND [--help]\n\n");
  for (const Command& command : kCommands)
    fmt::print(stream, "  {:10}{}\n", command.name, command.summary);
}

int execute_command(const Command& command, Arguments arguments) {
  CommandLine command_line(std::move(arguments));
  try {
    return command.handle(command_line);
  } catch (const SQLite::Exception& error) {
    fmt::print(stderr, "{}\n",
               describe_database_error(error, command_line.get_results_directory()));
    return is_corruption(error) ? 2 : 1;
  }
}

int dispatch_command(Arguments arguments) {
  // Moves leading --results and --plugins options after the command name.
  for (size_t rotation_count = 0; rotation_count < arguments.size() && arguments.size() > 2 &&
                                  (arguments[0] == "--results" || arguments[0] == "--plugins");
       ++rotation_count) {
    std::rotate(arguments.begin(), arguments.begin() + 2, arguments.end());
  }
  if (arguments.empty()) {
    print_help(stderr);
    return 2;
  }
  const std::string name = arguments[0];
  arguments.erase(arguments.begin());
  for (const Command& command : kCommands) {
    if (name == command.name) return execute_command(command, arguments);
  }
  if (name == kSlurmTask.name) return execute_command(kSlurmTask, arguments);
  if (name == "--version") {
    fmt::print("skelbench {}\n", kVersion);
  } else if (name == "--help" || name == "-h" || name == "help") {
    print_help(stdout);
  } else {
    throw InputError("unknown command \"{}\"{}", name,
                     format_suggestion(name, get_names(kCommands)));
  }
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const int status = dispatch_command({argv + 1, argv + argc});
    if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category(), "stdout");
    return status;
  } catch (const HelpShown&) {
    return 0;
  } catch (const InputError& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
