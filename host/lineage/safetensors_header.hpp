// Parses a safetensors header without LibTorch.
#pragma once

#include "base/json.hpp"

namespace skelbench {

/// The key of the header's string-to-string map. All other keys name tensors.
inline constexpr const char* kMetadataKey = "__metadata__";

struct SafetensorsHeader {
  /// Maps each tensor name to its dtype, shape and data offsets.
  Json tensors;
  Json metadata;
  /// The tensor bytes that follow the header.
  std::string_view data;
};

/// Returns whether `bytes` starts like a safetensors file, as opposed to the output of torch.save.
bool is_safetensors(std::string_view bytes);

/// Parses the header at the start of `bytes`. Throws InputError, naming `file`, if the header is
/// corrupt or truncated.
SafetensorsHeader parse_safetensors_header(std::string_view bytes,
                                           const std::filesystem::path& file);

/// Returns whether `name` has the prefix of one of a skelbench model's components.
bool is_model_tensor_name(const std::string& name);

}  // namespace skelbench
