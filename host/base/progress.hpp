#pragma once

#include <chrono>
#include <string>

namespace skelbench {

class Stopwatch {
 public:
  double get_elapsed_seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// Reports progress on stderr: a progress bar on a terminal, otherwise one line every ten seconds.
/// Prints nothing for a task that finishes before the first update.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { erase(); }

  /// Displays `label`, the completed `fraction` and `seconds_left`, which is negative if unknown.
  void show(const std::string& label, double fraction, double seconds_left);
  /// Displays `label` and `fraction`, and estimates the remaining time from the mean rate since
  /// construction.
  void show(const std::string& label, double fraction);
  /// Erases the progress bar and prints `line`.
  void print(const std::string& line);

 private:
  void erase();

  bool is_terminal_;
  bool is_bar_visible_ = false;
  Stopwatch since_start_, since_update_;
};

}  // namespace skelbench
