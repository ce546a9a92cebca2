// Attributes a crash to the component that was executing.
#pragma once

#include <string>

namespace skelbench {

/// Marks the current thread as executing the component `label`, until the end of the scope.
class CrashContext {
 public:
  explicit CrashContext(const char* label);
  CrashContext(const CrashContext&) = delete;
  CrashContext& operator=(const CrashContext&) = delete;
  ~CrashContext();

  /// Returns the label of the component that this thread is executing, or an empty string.
  static const char* get_current_label();
  /// Returns a copy of `label` that is valid until the process exits.
  static const char* intern_label(const std::string& label);

 private:
  const char* previous_label_;
};

/// Installs handlers that print "in LABEL" to stderr if the process crashes or exits inside a
/// component.
void install_crash_handlers();

}  // namespace skelbench
