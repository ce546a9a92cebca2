#include "runner/slurm_client.hpp"

#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <boost/algorithm/string/trim.hpp>
#include <regex>
#include <reproc++/run.hpp>

#include "base/text.hpp"

namespace skelbench {
namespace {

using Arguments = std::vector<std::string>;

/// Slurm's default MaxArraySize.
constexpr size_t kDefaultArraySize = 1001;

/// Returns VALUE from "`name`=VALUE" or "`name` = VALUE" in the scontrol output `text`, or an empty
/// string if there is no match.
std::string find_field(const std::string& text, const std::string& name) {
  std::smatch match;
  return std::regex_search(text, match, std::regex("\\b" + name + " *= *([^\\s,]+)"))
             ? match[1].str()
             : "";
}

size_t parse_limit(const std::string& text, size_t fallback = SIZE_MAX) {
  const std::optional<double> number = parse_number(text);
  return number && *number >= 0 ? static_cast<size_t>(*number) : fallback;
}

/// Runs `sacctmgr show` with `query` and returns its rows, each with `field_count` fields. Returns
/// no rows if accounting is disabled.
std::vector<Arguments> read_accounting(Arguments query, size_t field_count) {
  query.insert(query.begin(), {"sacctmgr", "--noheader", "--parsable2", "show"});
  std::vector<Arguments> rows;
  for (const std::string& line : split(call_slurm(query).output, '\n')) {
    if (!line.empty()) rows.emplace_back(split(line, '|')).resize(field_count);
  }
  return rows;
}

}  // namespace

SlurmResponse call_slurm(Arguments command, const std::string& cluster) {
  if (!cluster.empty()) command.insert(command.begin() + 1, "--clusters=" + cluster);
  // squeue reads filters from these environment variables, which would hide queued jobs.
  for (const char* name : {"SQUEUE_ACCOUNT", "SQUEUE_LICENSES", "SQUEUE_NAMES", "SQUEUE_PARTITION",
                           "SQUEUE_QOS", "SQUEUE_STATES", "SQUEUE_USERS"})
    ::unsetenv(name);
  std::string output, errors;
  reproc::options options;
  options.redirect.err.type = reproc::redirect::pipe;
  const auto [status, error] =
      reproc::run(command, options, reproc::sink::string(output), reproc::sink::string(errors));
  if (error) {
    return {.error =
                fmt::format("cannot run {}: {}; run this command on a Slurm cluster's login node",
                            command[0], error.message())};
  }
  boost::trim(errors);
  if (status == 0) return {boost::trim_copy(output)};
  return {.error = errors.empty() ? fmt::format("{} exited with {}", command[0], status) : errors};
}

std::string get_environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string read_default_cluster() {
  return find_field(call_slurm({"scontrol", "show", "config"}).output, "ClusterName");
}

std::optional<int64_t> parse_slurm_time(const std::string& text) {
  static const std::regex format(R"((?:(\d{1,9})-)?(\d{1,9})(?::(\d{1,9}))?(?::(\d{1,9}))?)");
  std::smatch match;
  if (!std::regex_match(text, match, format)) return std::nullopt;
  const auto get_number = [&](size_t group) {
    return match[group].matched ? std::stol(match[group]) : 0;
  };
  // The first number is hours in D-H, D-H:M, D-H:M:S and H:M:S, and minutes in M and M:S.
  const int64_t seconds =
      match[1].matched || match[4].matched
          ? ((get_number(1) * 24 + get_number(2)) * 60 + get_number(3)) * 60 + get_number(4)
          : get_number(2) * 60 + get_number(3);
  return seconds > 0 ? std::optional(seconds) : std::nullopt;
}

SlurmRequest::SlurmRequest(const std::string& job_name, const SlurmConfig& slurm)
    : command_{"sbatch",
               "--parsable",
               "--job-name=" + job_name,
               "--requeue",
               "--open-mode=append",
               fmt::format("--cpus-per-task={}", slurm.cpus),
               fmt::format("--signal=B:USR1@{}", slurm.warning)} {
  for (const auto& [option, value] : {std::pair("--partition=", slurm.partition),
                                      {"--account=", slurm.account},
                                      {"--qos=", slurm.qos},
                                      {"--constraint=", slurm.constraint},
                                      {"--time=", slurm.time},
                                      {"--mem=", slurm.mem},
                                      {"--gres=gpu:", slurm.gpus}}) {
    if (!value.empty()) command_.push_back(option + value);
  }
  command_.append_range(slurm.options);
}

SlurmResponse SlurmRequest::call_sbatch(const Arguments& arguments) const {
  Arguments command = command_;
  command.append_range(arguments);
  return call_slurm(command);
}

std::string SlurmRequest::find_option(const std::string& name, const char* short_name,
                                      const char* variable) const {
  // sbatch accepts both --cluster and --clusters.
  const std::regex option(fmt::format("--{}s?(?:=(.*))?|{}(.*)", name, short_name));
  std::string value = get_environment_variable(variable);
  for (size_t index = 1; index < command_.size(); ++index) {
    std::smatch match;
    if (!std::regex_match(command_[index], match, option)) continue;
    value = match[1].str() + match[2].str();
    if (value.empty() && index + 1 < command_.size()) value = command_[++index];
  }
  return value;
}

Arguments SlurmRequest::get_clusters() const {
  return split(find_option("cluster", "-M", "SBATCH_CLUSTERS"), ',');
}

std::string SlurmRequest::get_time_limit() const {
  return find_option("time", "-t", "SBATCH_TIMELIMIT");
}

std::string SlurmRequest::get_partition() const {
  return find_option("partition", "-p", "SBATCH_PARTITION");
}

std::optional<int64_t> SlurmRequest::read_default_time_limit() const {
  const std::string requested = get_partition();
  const Arguments names = split(requested, ',');
  std::optional<int64_t> min_limit;
  for (const std::string& cluster : get_clusters()) {
    for (const std::string& line :
         split(call_slurm({"scontrol", "--oneliner", "show", "partition"}, cluster).output, '\n')) {
      if (requested.empty() ? find_field(line, "Default") != "YES"
                            : std::ranges::count(names, find_field(line, "PartitionName")) == 0)
        continue;
      const std::string time = find_field(line, "DefaultTime");
      const auto limit = parse_slurm_time(time == "NONE" ? find_field(line, "MaxTime") : time);
      if (limit && (!min_limit || limit < min_limit)) min_limit = limit;
    }
  }
  return min_limit;
}

size_t SlurmRequest::read_max_array_size() const {
  size_t size = SIZE_MAX;
  for (const std::string& cluster : get_clusters()) {
    const std::string config = call_slurm({"scontrol", "show", "config"}, cluster).output;
    size = std::min({size, parse_limit(find_field(config, "MaxArraySize"), kDefaultArraySize),
                     parse_limit(find_field(config, "max_array_tasks"))});
  }
  return size;
}

size_t SlurmRequest::read_submit_limit(const std::string& cluster, const std::string& user) const {
  const std::string account = find_option("account", "-A", "SBATCH_ACCOUNT"),
                    partition = get_partition();
  std::string qos = find_option("qos", "-q", "SBATCH_QOS");
  Arguments query{"associations", "user=" + user,
                  "format=Account,Partition,DefaultQOS,MaxSubmitJobs"};
  if (const std::string name = cluster.empty() ? read_default_cluster() : cluster; !name.empty())
    query.push_back("cluster=" + name);
  size_t limit = SIZE_MAX;
  for (const Arguments& row : read_accounting(query, 4)) {
    if ((!account.empty() && row[0] != account) || (!row[1].empty() && row[1] != partition))
      continue;
    if (qos.empty()) qos = row[2];
    limit = std::min(limit, parse_limit(row[3]));
  }
  for (const Arguments& row : read_accounting(
           {"qos", "name=" + (qos.empty() ? "normal" : qos), "format=MaxSubmitJobsPerUser"}, 1))
    limit = std::min(limit, parse_limit(row[0]));
  return limit;
}

size_t SlurmRequest::read_free_job_count() const {
  const passwd* entry = ::getpwuid(::getuid());
  const std::string user = entry != nullptr ? entry->pw_name : get_environment_variable("USER");
  size_t free_count = SIZE_MAX;
  for (const std::string& cluster : get_clusters()) {
    const size_t limit = read_submit_limit(cluster, user);
    if (limit == SIZE_MAX) continue;
    const size_t used_count = std::ranges::count_if(
        split(call_slurm(
                  {"squeue", "--noheader", "--all", "--array", "--user=" + user, "--format=%F"},
                  cluster)
                  .output,
              '\n'),
        [](const std::string& line) { return parse_number(line).has_value(); });
    free_count = std::min(free_count, limit - std::min(limit, used_count));
  }
  return free_count;
}

}  // namespace skelbench
