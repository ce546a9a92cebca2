#pragma once

#include <ATen/core/Tensor.h>

#include <map>

#include "base/files.hpp"
#include "base/json.hpp"

namespace skelbench {

using TensorMap = std::map<std::string, at::Tensor>;

/// Writes `tensors` to `file` atomically. `metadata` maps strings to strings; a checksum of the
/// tensors is added to it.
void save_safetensors(const fs::path& file, TensorMap tensors, Json metadata = {});

Json read_metadata(const fs::path& file);

/// Loads the tensors of `file` into host memory. Throws InputError if the file is corrupt or
/// truncated.
TensorMap load_safetensors(const fs::path& file);

}  // namespace skelbench
