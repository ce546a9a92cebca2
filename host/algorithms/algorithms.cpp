#include "algorithms/algorithms.hpp"

#include <cmath>

#include "algorithms/optimizers.hpp"
#include "algorithms/protocols.hpp"
#include "algorithms/schedules.hpp"
#include "base/text.hpp"

namespace skelbench {

Option make_learning_rate_option(double default_value) {
  return {.name = "lr",
          .type = Option::Type::kReal,
          .default_value = default_value,
          .help = "Learning rate",
          .above = 0};
}

Option make_weight_decay_option(double default_value) {
  return Option::real("weight_decay", default_value, 0, {},
                      "Components may scale this value for their own parameters");
}

Option make_label_fraction_option() {
  return {.name = "labels",
          .type = Option::Type::kReal,
          .default_value = 1.0,
          .help = "Fraction of each class's training labels that is used, rounded up",
          .above = 0,
          .at_most = 1};
}

std::vector<Declaration> get_algorithm_declarations() {
  std::vector<Declaration> declarations;
  for (const auto& [name, protocol] : Registrar<Protocol>::get_entries())
    declarations.emplace_back("protocol", name, protocol.summary, protocol.options);
  for (const auto& [name, optimizer] : Registrar<OptimizerDeclaration>::get_entries())
    declarations.emplace_back("optimizer", name, optimizer.summary, optimizer.options);
  for (const auto& [name, schedule] : Registrar<Schedule>::get_entries()) {
    declarations.emplace_back("schedule", name, schedule.summary, schedule.options)
        .options.push_back(
            Option::real("warmup", 0.0, 0, 1, "Fraction of training spent in linear warm-up"));
  }
  return declarations;
}

const Protocol& get_protocol(const std::string& name) {
  return Registrar<Protocol>::get_entries().at(name);
}

std::vector<std::string> get_classifying_protocols() {
  const auto get_source = [](const std::string& name) { return get_protocol(name).classifier; };
  std::vector<std::string> names = get_keys(Registrar<Protocol>::get_entries());
  std::erase_if(names,
                [&](const auto& name) { return get_source(name) == ClassifierSource::kNone; });
  std::ranges::stable_sort(names, {}, get_source);
  return names;
}

double get_schedule_scale(const ComponentConfig& schedule, int64_t step, int64_t total_steps) {
  const int64_t warmup_steps = convert_to_steps(schedule.options.at("warmup"), total_steps);
  if (step < warmup_steps) return static_cast<double>(step + 1) / static_cast<double>(warmup_steps);
  return Registrar<Schedule>::get_entries()
      .at(schedule.name)
      .get_scale(schedule.options, step, warmup_steps, total_steps);
}

int64_t convert_to_steps(double fraction, int64_t total_steps) {
  return std::llround(fraction * static_cast<double>(total_steps));
}

}  // namespace skelbench
