// The ATen operations that every future host version supports for portable plugins, with PyTorch's
// semantics. Entries are never removed.
#pragma once

#include <string_view>
#include <vector>

namespace skelbench {

struct OperationGroup {
  const char* title;
  /// The operations' signatures, such as "clamp(self, min=none, max=none)".
  std::vector<std::string_view> signatures;
};

const std::vector<OperationGroup>& get_stable_operations();

bool is_stable_operation(std::string_view operation);

}  // namespace skelbench
