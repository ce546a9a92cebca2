#include "support/workspace.hpp"

namespace skelbench {
namespace {

class PluginCheck : public Workspace {
 protected:
  PluginCheck() { ::setenv("OMP_NUM_THREADS", "1", 1); }

  /// Runs `plugins check`, and returns the message of each failed check, keyed by check name.
  static Json get_failed_checks(const fs::path& file, const Strings& options = {}) {
    Strings arguments{"plugins", "check", file, "--format", "json"};
    for (const std::string& option : options) arguments.insert(arguments.end(), {"--set", option});
    const CommandOutput output = run_skelbench(arguments);
    Json failures = Json::object();
    for (const Json& row : Json::parse(output.out)) {
      if (row["result"] != "ok") failures[row["check"].get<std::string>()] = row["detail"];
    }
    EXPECT_EQ(output.status, failures.empty() ? 0 : 1);
    return failures;
  }
};

TEST_F(PluginCheck, EveryBuiltInPluginPasses) {
  const Json plugins = Json::parse(expect_success({"plugins", "list", "--format", "json"}));
  EXPECT_GE(plugins.size(), 30);
  for (const Json& plugin : plugins)
    EXPECT_EQ(get_failed_checks(plugin["file"]), Json::object()) << plugin["name"];
}

TEST_F(PluginCheck, DetectsEachKindOfFault) {
  EXPECT_EQ(get_failed_checks(get_test_plugin_path("contract_violation")), Json::object());
  for (const auto& [fault, check, message] : std::vector<std::array<std::string, 3>>{
           {"shape", "shapes",
            "on coco: encoder contract_violation: returned Float [4, 3, 21, 16, 3]"},
           {"crash", "evaluation", "crashed (Aborted): in encoder contract_violation"},
           {"nondeterministic", "repeats", "the same seed gave a different output"},
           {"mutates_input", "inputs", "batch was modified in place"},
           {"unused_parameter", "gradients", "spare gets no gradient"},
           {"detached_input", "gradients", "no gradient reaches its input"},
           {"wrong_gradient", "gradients", "the gradient of batch is wrong"},
           {"throwing_backward", "gradients",
            "encoder contract_violation: backward: injected fault"},
           {"mutates_in_evaluation", "evaluation", "calls changed outside training"},
           {"unregistered_state", "saving", "register all of its state"},
           {"unstable_operation", "operations", "future host versions may not support erf"}}) {
    EXPECT_THAT(get_failed_checks(get_test_plugin_path("contract_violation"), {"fault=" + fault})
                    .value(check, ""),
                HasSubstr(message));
  }
  EXPECT_THAT(
      get_failed_checks(get_test_plugin_path("absent_person_noise")).value("absent bodies", ""),
      HasSubstr("no longer all zeros"));
}

TEST_F(PluginCheck, RejectsMissingFileOrUnknownOption) {
  EXPECT_THAT(expect_rejection({"plugins", "check", "none.so"}),
              HasSubstr("none.so: no such file"));
  EXPECT_THAT(expect_rejection({"plugins", "check", get_test_plugin_path("contract_violation"),
                                "--set", "falt=none"}),
              HasSubstr("did you mean \"fault\""));
}

}  // namespace
}  // namespace skelbench
