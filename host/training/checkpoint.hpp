#pragma once

#include "training/safetensors.hpp"

namespace skelbench {

/// Loads a safetensors file, or torch.save's zip or legacy format. Executes no code from the file.
/// Throws InputError.
TensorMap load_checkpoint(const fs::path& file);

}  // namespace skelbench
