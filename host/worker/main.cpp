// The program that loads LibTorch and the plugins, so that skelbench starts quickly and survives a
// plugin's crash. Only skelbench starts it:
//   skelbench-worker PARENT_PID stage DIRECTORY EXECUTION_JSON
//   skelbench-worker PARENT_PID TASK REQUESTS.json RESPONSES.jsonl
#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "base/error.hpp"
#include "base/process.hpp"
#include "evaluation/inference.hpp"
#include "loader/crash_context.hpp"
#include "loader/library.hpp"
#include "training/allocator.hpp"
#include "training/device.hpp"
#include "training/weights.hpp"
#include "validation/checks.hpp"
#include "worker/stage.hpp"

namespace {

using namespace skelbench;

Json probe_plugin(const Json& file) { return describe_component(load_plugin({.file = file})); }

Json validate_components(const ValidationRequest& request) {
  const Dataset dataset{request.schema};
  const StageContext context{request.config, request.plugins, dataset};
  const Model model(context);
  const ClipLoader loader(context, request.corruptions);
  if (!request.initial_weights) return Json::object();
  try {
    const std::string note = PretrainedWeights(request.initial_weights->file, model)
                                 .load_into(model, request.needs_classifier);
    return note.empty() ? Json::object() : Json{{"note", note}};
  } catch (const InputError& error) {
    throw SettingError("model.weights", "{}", error.what());
  }
}

Json check_device(const Json& name) {
  return {{"count", parse_device(name).is_cuda() ? count_gpus() : 1}};
}

/// A handler may take a request struct, to which Json converts implicitly.
using RequestHandler = std::function<Json(const Json&)>;

void handle_requests(const RequestHandler& handler, const fs::path& requests_file,
                     const fs::path& responses_file) {
  const File output(responses_file, O_WRONLY | O_APPEND);
  for (const Json& request : Json::parse(read_file(requests_file))) {
    Json response;
    try {
      response = handler(request);
    } catch (const SettingError& error) {
      response = {{"key", error.key()}, {"error", error.what()}};
    } catch (const std::exception& error) {
      response = {{"error", get_error_message(error)}};
    }
    output.write(serialize_json(response) + "\n");
  }
}

}  // namespace

int main(int argc, char** argv) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  install_caching_allocator();
  install_crash_handlers();
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const std::map<std::string, RequestHandler> handlers{{"probe", probe_plugin},
                                                       {"validate_components", validate_components},
                                                       {"check_plugin", run_plugin_check},
                                                       {"device", check_device},
                                                       {"predict", predict_classes},
                                                       {"embed", embed_clips}};
  // The parent may have died while LibTorch was loading, before PR_SET_PDEATHSIG was set.
  if (arguments.size() != 4 || arguments[0] != std::to_string(::getppid())) {
    fmt::print(stderr, "skelbench-worker must be started by skelbench\n");
    return 2;
  }
  if (arguments[1] != "stage") {
    handle_requests(handlers.at(arguments[1]), arguments[2], arguments[3]);
    return 0;
  }
  try {
    const Execution execution = Json::parse(arguments[3]);
    run_stage(StageDirectory(arguments[2]), prepare_device(execution), execution);
  } catch (const std::system_error&) {
    return kExitLogWriteFailed;
  }
  return 0;
}
