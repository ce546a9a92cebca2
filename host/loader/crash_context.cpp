#include "loader/crash_context.hpp"

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <set>
#include <string_view>
#include <utility>

namespace skelbench {
namespace {

thread_local const char* current_label = "";

void print_crash_context() {
  if (*current_label == '\0') return;
  for (const std::string_view text : {"\nin ", current_label, "\n"}) {
    if (::write(STDERR_FILENO, text.data(), text.size()) < 0) return;
  }
}

}  // namespace

CrashContext::CrashContext(const char* label)
    : previous_label_(std::exchange(current_label, label)) {}
CrashContext::~CrashContext() { current_label = previous_label_; }

const char* CrashContext::get_current_label() { return current_label; }

const char* CrashContext::intern_label(const std::string& label) {
  static auto& labels = *new std::set<std::string>;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  return labels.insert(label).first->c_str();
}

void install_crash_handlers() {
  // The handler runs on an alternate stack, since the crash may be a stack overflow.
  static std::array<char, 1 << 16> stack_memory;
  const stack_t stack{.ss_sp = stack_memory.data(), .ss_size = stack_memory.size()};
  ::sigaltstack(&stack, nullptr);
  struct sigaction action{};
  action.sa_flags = SA_ONSTACK | SA_RESETHAND;
  action.sa_handler = [](int signal) {
    print_crash_context();
    std::raise(signal);
  };
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT})
    ::sigaction(signal, &action, nullptr);
  std::atexit(print_crash_context);
}

}  // namespace skelbench
