#pragma once

#include "cli/command_line.hpp"
#include "config/worker_requests.hpp"

namespace skelbench {

/// The options with which predict and embed select a trained model and apply it. Call the member
/// functions after parsing the command line.
class ModelOptions {
 public:
  explicit ModelOptions(CommandLine& command_line);

  /// Returns the selected model, without a classifier.
  TrainedModel load_backbone() const { return load_model(run_, std::nullopt); }

  /// Returns the models whose class scores are summed: an ensemble's members, or else the selected
  /// model. `protocol` names the evaluation that provides the classifier; "" selects the first of
  /// get_classifying_protocols() that the run has.
  std::vector<TrainedModel> load_classifiers(const std::string& protocol) const;

  InferenceOptions make_inference_options(const Arguments& paths, bool allow_truncation) const {
    return {paths, device_, thread_count_, allow_truncation};
  }

 private:
  /// Loads the model of `run`, or of --model if `run` is empty. `protocol` is nullopt if no
  /// classifier is needed.
  TrainedModel load_model(const std::string& run, const std::optional<std::string>& protocol) const;
  /// Reads the model of `run`, and registers the plugin builds that trained it in `registry`.
  TrainedModel read_run_model(const std::string& run, const std::optional<std::string>& protocol,
                              PluginRegistry& registry) const;
  TrainedModel read_file_model(const PluginRegistry& registry) const;

  const CommandLine& command_line_;
  std::string run_, model_file_, device_ = "cpu";
  Arguments accepted_plugins_;
  int thread_count_ = 0;
};

}  // namespace skelbench
