// The thread's current sb_call, and conversion between C++ exceptions and ABI status codes.
#pragma once

#include <exception>
#include <utility>

#include "../plugin.h"

namespace skelbench::detail {

inline thread_local sb_call* current_call = nullptr;

/// Thrown when a host function fails. The host has already set the error message.
struct HostFailure {};

/// Calls a host function with `current_call`, and throws HostFailure if it fails.
template <class Function, class... Arguments>
void call_host(Function sb_host::* function, Arguments... arguments) {
  if ((current_call->host->*function)(current_call, arguments...) != SB_OK) throw HostFailure{};
}

/// Runs `body` with `current_call` set to `call`, and converts any exception to SB_FAILED.
template <class Body>
sb_status catch_exceptions(sb_call* call, const Body& body) noexcept {
  sb_call* const previous_call = std::exchange(current_call, call);
  sb_status status = SB_FAILED;
  try {
    body();
    status = SB_OK;
  } catch (const HostFailure&) {
    status = SB_FAILED;
  } catch (const std::exception& error) {
    call->host->fail(call, error.what());
  } catch (...) {
    call->host->fail(call, "threw an exception that does not derive from std::exception");
  }
  current_call = previous_call;
  return status;
}

}  // namespace skelbench::detail
