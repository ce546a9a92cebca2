#include "base/process.hpp"
#include "cli/plugins.hpp"
#include "experiment/resolve.hpp"

namespace skelbench {
namespace {

constexpr std::chrono::seconds kCheckTimeout{120};

struct Check {
  const char *name, *description;
};

constexpr std::array kChecks{Check{"shapes", "finite outputs of the declared shape"},
                             Check{"repeats", "the same seed gives the same output"},
                             Check{"inputs", "it does not modify its inputs"},
                             Check{"gradients", "a finite gradient for every parameter"},
                             Check{"evaluation", "no state changes outside training"},
                             Check{"saving", "its state is restored by saving and loading"},
                             Check{"operations", "it calls only stable operations"},
                             Check{"absent bodies", "an absent person stays all zeros"}};

}  // namespace

bool check_plugin(const std::string& file, const std::vector<Override>& options,
                  OutputFormat output_format) {
  if (!fs::is_regular_file(file))
    throw InputError("{}: no such file; expected the path of a plugin's .so file", file);
  const PluginRegistry registry = PluginRegistry::probe(file);
  const Declaration component = registry.get_declarations().at(0);
  Node options_node{.kind = Node::Kind::kMap};
  options_node.set_entry("use", Node::scalar(component.name, {}));
  for (const auto& [key, value] : options) options_node.set_entry(key, value);
  const Json resolved_options = resolve_options(component.kind, options_node, registry);

  // The last check applies only to augmentations.
  Json requests;
  for (const Check& check :
       std::span(kChecks).first(kChecks.size() - (component.kind == "augmentation" ? 0 : 1)))
    requests.push_back(
        {{"check", check.name}, {"file", component.build.file}, {"options", resolved_options}});

  ResultSet result_set{{"check", "result", "detail"}};
  bool all_passed = true;
  while (result_set.rows.size() < requests.size()) {
    WorkerResponses worker_result = call_worker(
        "check_plugin", Json(requests.begin() + std::ssize(result_set.rows), requests.end()),
        kCheckTimeout);
    if (!worker_result.failure.empty())
      worker_result.responses.push_back({{"error", "it " + worker_result.failure}});
    for (const Json& response : worker_result.responses) {
      const Check& check = kChecks.at(result_set.rows.size());
      const std::string note = response.value("note", "");
      result_set.rows.push_back(
          {check.name, response.contains("error") ? "FAILED" : "ok",
           response.value("error", check.description + (note.empty() ? "" : " " + note))});
      all_passed &= !response.contains("error");
    }
  }
  fmt::print(stderr, "{} {}, a {} plugin\n", component.kind, component.name, component.api_variant);
  fmt::print("{}", render_table(result_set, output_format));
  return all_passed;
}

}  // namespace skelbench
