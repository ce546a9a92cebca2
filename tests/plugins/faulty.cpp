#include <csignal>
#include <cstdio>
#include <limits>
#include <skelbench/plugin.hpp>

using namespace skelbench;

/// A view selector that injects `fault` after `after_steps` training steps.
class Faulty : public ViewSelector {
 public:
  static constexpr const char* summary = "Injects a fault during training";

  static void describe(Options& options) {
    options.choice("fault", {"crash", "throw", "shape", "nan", "kill"}, "The fault to inject");
    options.integer("after_steps", 2, "Training steps before the fault");
  }

  explicit Faulty(const Setup& setup)
      : fault_(setup.text("fault")), remaining_steps_(setup.integer("after_steps")) {}

  Tensor forward(Tensor batch) {
    if (!is_training() || remaining_steps_-- > 0) return batch;
    // Kills the process only if the file "kill_once" exists, and deletes it so that a retry
    // succeeds.
    if (fault_ == "kill" && std::remove("kill_once") == 0) std::raise(SIGKILL);
    if (fault_ == "crash") std::raise(SIGSEGV);
    if (fault_ == "throw") throw std::runtime_error("injected fault");
    if (fault_ == "shape") return op("select.int", batch, 0, 0);
    return fault_ == "nan" ? batch * std::numeric_limits<double>::quiet_NaN() : batch;
  }

 private:
  std::string fault_;
  int64_t remaining_steps_;
};

SKELBENCH_PLUGIN(Faulty, "faulty")
