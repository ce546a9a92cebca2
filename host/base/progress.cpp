#include "base/progress.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace skelbench {

Progress::Progress() : is_terminal_(::isatty(STDERR_FILENO) != 0) {}

void Progress::show(const std::string& label, double fraction, double seconds_left) {
  if (since_update_.get_elapsed_seconds() < (is_terminal_ ? 0.2 : 10)) return;
  since_update_ = {};
  const std::string status =
      fmt::format("{:3.0f}%{}", 100 * fraction,
                  seconds_left < 0 ? "" : ", " + format_duration(seconds_left) + " left");
  if (!is_terminal_) {
    fmt::print(stderr, "{}: {}\n", label, status);
    return;
  }
  winsize window{};
  ::ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
  constexpr int kBarWidth = 20;
  const std::string bar(std::clamp(static_cast<int>(fraction * kBarWidth), 0, kBarWidth), '#');
  const std::string line = fmt::format("[{:<{}}] {}  {}", bar, kBarWidth, status, label);
  fmt::print(stderr, "\r{:.{}}\033[K", line, window.ws_col > 0 ? window.ws_col - 1 : 79);
  is_bar_visible_ = true;
}

void Progress::show(const std::string& label, double fraction) {
  show(label, fraction,
       fraction > 0 ? since_start_.get_elapsed_seconds() * (1 - fraction) / fraction : -1);
}

void Progress::print(const std::string& line) {
  erase();
  fmt::print(stderr, "{}\n", line);
}

void Progress::erase() {
  if (std::exchange(is_bar_visible_, false)) std::fputs("\r\033[K", stderr);
}

}  // namespace skelbench
