#include "store/event_log.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>

#include <ranges>

#include "base/error.hpp"
#include "base/hash.hpp"

namespace skelbench {
namespace {

constexpr size_t kMaxMessageBytes = 2000;
/// Indexed by StageStatus.
constexpr std::array<std::string_view, 6> kStatusNames{"failed",      "diverged", "running",
                                                       "interrupted", "queued",   "done"};

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  for (const auto line : text | std::views::split('\n'))
    lines.emplace_back(line.begin(), line.end());
  return lines;
}

/// Returns whether `line` is an event of `type`. A substring search suffices, because quotes inside
/// JSON string values are escaped.
bool is_event(std::string_view line, std::string_view type) {
  return line.contains(fmt::format(R"("event":"{}")", type));
}

/// Returns the checksum of a log that ends with `end_event`, which must not have a "checksum" key.
std::string compute_checksum(std::string_view earlier_lines, const Json& end_event) {
  return compute_digest(compute_digest(earlier_lines) + serialize_json(end_event));
}

/// Returns whether all `lines` are valid JSON, except the last line of an unfinished attempt, which
/// a crash may have truncated.
bool has_valid_syntax(const std::vector<std::string_view>& lines) {
  for (size_t i = 0; i + 1 < lines.size(); ++i) {
    if (Json::accept(lines[i])) continue;
    const std::string_view next_line = lines[i + 1];
    const bool ends_attempt =
        next_line.empty() || is_event(next_line, "start") ||
        (is_event(next_line, "end") && !next_line.contains(R"("status":"done")"));
    if (!ends_attempt) return false;
  }
  return true;
}

/// Parses the event log `text`. Returns nullopt if it is corrupt.
std::optional<StageOutcome> parse_outcome(std::string_view text) {
  const std::vector<std::string_view> lines = split_lines(text);
  const std::string_view last_line = text.ends_with('\n') ? lines[lines.size() - 2] : "";
  Json end_event = Json::parse(last_line, nullptr, false);
  const bool has_ended = end_event.is_object() && end_event.value("event", "") == "end";
  if (has_ended && end_event.contains("checksum")) {
    const std::string checksum = end_event["checksum"];
    end_event.erase("checksum");
    if (checksum != compute_checksum(text.substr(0, text.size() - last_line.size() - 1), end_event))
      return std::nullopt;
  } else if (!has_valid_syntax(lines)) {
    return std::nullopt;
  }

  StageOutcome outcome{StageStatus::kRunning};
  if (has_ended)
    outcome = {parse_status(end_event.at("status").get<std::string>()), end_event.at("message"),
               end_event.value("files", FileRecords())};
  for (const std::string_view line : lines | std::views::reverse) {
    if (!line.starts_with(R"({"event":"start")") || !Json::accept(line)) continue;
    outcome.inputs = Json::parse(line).value("inputs", InputDigests());
    if (!outcome.inputs.empty()) break;
  }
  return outcome;
}

}  // namespace

std::string get_status_name(StageStatus status) {
  return std::string(kStatusNames.at(std::to_underlying(status)));
}

StageStatus parse_status(std::string_view name) {
  const auto match = std::ranges::find(kStatusNames, name);
  return match == kStatusNames.end() ? StageStatus::kInterrupted
                                     : static_cast<StageStatus>(match - kStatusNames.begin());
}

void validate_format_version(const Json& record, const fs::path& file) {
  if (record.value("format", Json()).is_number() && record["format"] > kRunDirectoryFormat)
    throw InputError("{}: written by a newer skelbench; upgrade to read it", file.string());
}

StageOutcome read_log_outcome(const fs::path& log_file) {
  if (!fs::exists(log_file)) return {};
  StageOutcome corrupt_outcome{.status = StageStatus::kInterrupted,
                               .message = "its events.jsonl is corrupt; run its experiment again",
                               .must_restart = true};
  try {
    return parse_outcome(read_file(log_file)).value_or(corrupt_outcome);
  } catch (const Json::exception&) {
    return corrupt_outcome;
  }
}

EventLog::EventLog(const fs::path& path) : file_(path, O_RDWR | O_CREAT | O_APPEND) {
  const uint64_t size = file_.size();
  if (size > 0 && file_.read(size - 1, 1) != "\n")
    file_.write("\n");  // terminates a truncated line
}

void EventLog::append(const Json& event) const { file_.write(serialize_json(event) + "\n"); }

void EventLog::write_start(const InputDigests& inputs) const {
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  append({{"event", "start"},
          {"format", kRunDirectoryFormat},
          {"inputs", inputs},
          {"time", fmt::format("{:%FT%TZ}", now)}});
}

void EventLog::write_provenance(const Json& values) const {
  append({{"event", "provenance"}, {"values", values}});
}

void EventLog::write_metrics(int64_t step, const Json& values) const {
  append({{"event", "metrics"}, {"step", step}, {"values", values}});
}

void EventLog::write_results(const Json& values) const {
  append({{"event", "results"}, {"values", values}});
}

void EventLog::write_confusion(const Json& classes, const Json& counts) const {
  append({{"event", "confusion"}, {"classes", classes}, {"counts", counts}});
}

void EventLog::write_costs(const Json& values) const {
  append({{"event", "costs"}, {"values", values}});
}

void EventLog::write_end(StageStatus status, const std::string& message, double seconds,
                         const FileRecords& files) const {
  Json event{{"event", "end"},
             {"status", get_status_name(status)},
             {"message", message.substr(0, kMaxMessageBytes)},
             {"seconds", seconds},
             {"files", files}};
  event["checksum"] = compute_checksum(file_.read(0, UINT64_MAX), event);
  append(event);
  file_.sync();
}

bool EventLog::has_metrics(int64_t step) const {
  return step == 0 ||
         file_.read(0, UINT64_MAX).contains(fmt::format(R"({{"event":"metrics","step":{},)", step));
}

}  // namespace skelbench
