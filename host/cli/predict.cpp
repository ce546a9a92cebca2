#include <fmt/ranges.h>

#include "algorithms/algorithms.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/model_options.hpp"

namespace skelbench {

int handle_predict_command(CommandLine& command_line) {
  int top_k = 1;
  std::string protocol;
  bool truncate = false;
  command_line.set_help(
      "predict (--run RUN | --model FILE) CLIP...",
      "Prints each clip's most probable class, with its probability. A CLIP is a\n"
      ".skeleton, .json, .npy or .csv file, a directory of them, or a data set.");
  const std::string protocol_help =
      fmt::format("one of {} (default: the first of these that the run evaluated)",
                  fmt::join(get_classifying_protocols(), ", "));
  const ModelOptions model(command_line);
  command_line.add_option("top", "K", top_k, "number of classes to print per clip (default: 1)")
      .add_option("protocol", "P", protocol, protocol_help.c_str())
      .add_flag("truncate", truncate,
                "drop the frames and persons that exceed the model's input size")
      .add_format_option();
  const Arguments clips = command_line.parse(1, SIZE_MAX);
  const OutputFormat output_format = command_line.get_output_format();
  if (top_k < 1) throw InputError("--top must be at least 1");
  const PredictRequest request{model.load_classifiers(protocol),
                               model.make_inference_options(clips, truncate), top_k};
  const Json response = run_worker_task("predict", request);
  for (const std::string note : response.at("notes")) fmt::print(stderr, "{}\n", note);
  fmt::print(
      "{}", render_table({{"clip", "index", "name", "score"}, response.at("rows")}, output_format));
  if (const size_t labelled_count = response.at("labelled"); labelled_count > 0) {
    fmt::print(stderr,
               "Top-1 is {:.1f}% on {}, including any clips that the model was trained on.\n",
               100 * response.at("correct").get<double>() / static_cast<double>(labelled_count),
               format_count(labelled_count, "labelled clip"));
  }
  return 0;
}

}  // namespace skelbench
