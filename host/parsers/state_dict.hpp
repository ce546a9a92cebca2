// Parses PyTorch checkpoints: a pickle with each tensor's storage key, offset and strides, and the
// storages themselves.
#pragma once

#include <map>

#include "parsers/pickle.hpp"

namespace skelbench {

struct StoredTensor {
  /// `type` is "Float" for a FloatStorage, for example. `storage` is the storage's key.
  std::string type, storage;
  /// The tensor's offset in its storage, in elements.
  int64_t offset;
  std::vector<int64_t> sizes, strides;
};

using StateDict = std::map<std::string, StoredTensor>;

/// Returns the tensors of a state dict, which may be nested under a key such as "state_dict".
/// Throws ParseError.
StateDict parse_state_dict(const PickleObject& root);

/// The format before PyTorch 1.6, in which the pickles and storages are concatenated in one file.
struct LegacyCheckpoint {
  /// `bytes` must outlive this object. Throws ParseError.
  explicit LegacyCheckpoint(std::string_view bytes);

  StateDict tensors;
  std::map<std::string, std::string_view> storages;
};

}  // namespace skelbench
