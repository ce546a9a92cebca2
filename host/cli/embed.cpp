#include "base/process.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/model_options.hpp"

namespace skelbench {

int handle_embed_command(CommandLine& command_line) {
  std::string output;
  bool truncate = false;
  command_line.set_help(
      "embed (--run RUN | --model FILE) PATH... -o FILE.npz",
      "Writes the arrays `features`, `names` and `labels` (one row per clip) and `classes`\n"
      "(indexed by label). PATH is a data set, or clip files as for `predict`.");
  const ModelOptions model(command_line);
  command_line.add_option("output,o", "FILE", output, "the output file")
      .add_flag("truncate", truncate,
                "drop the frames and persons that exceed the model's input size");
  const Arguments paths = command_line.parse(1, SIZE_MAX);
  validate_output_file(output, ".npz");
  for (const std::string& path : paths) {
    const fs::path relative_path = fs::relative(output, path);
    if (fs::exists(output) && !relative_path.empty() && *relative_path.begin() != "..")
      throw InputError("{}: -o would overwrite an input file; choose another path", output);
  }
  const EmbedRequest request{model.load_backbone(), model.make_inference_options(paths, truncate),
                             output};
  const Json response = run_worker_task("embed", request);
  for (const std::string note : response.at("notes")) fmt::print(stderr, "{}\n", note);
  const Json& shape = response.at("shape");
  fmt::print(stderr, "{}: {} with {} each\n", output, format_count(shape[0], "clip"),
             format_count(shape[1], "feature"));
  return 0;
}

}  // namespace skelbench
