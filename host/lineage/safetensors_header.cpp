#include "lineage/safetensors_header.hpp"

#include <cstring>

#include "base/error.hpp"

namespace skelbench {

bool is_safetensors(std::string_view bytes) {
  return bytes.size() > sizeof(uint64_t) && bytes[sizeof(uint64_t)] == '{';
}

SafetensorsHeader parse_safetensors_header(std::string_view bytes,
                                           const std::filesystem::path& file) {
  const auto make_error = [&](const char* cause) {
    return InputError("{}: corrupt, truncated or not a safetensors file: {}", file.string(), cause);
  };
  uint64_t length = 0;
  if (bytes.size() < sizeof(length)) throw make_error("it has no header");
  std::memcpy(&length, bytes.data(), sizeof(length));
  bytes.remove_prefix(sizeof(length));
  if (length > bytes.size()) throw make_error("its header does not fit in the file");
  Json tensors = Json::parse(bytes.substr(0, length), nullptr, false);
  if (!tensors.is_object()) throw make_error("its header is not a JSON object");
  Json metadata = std::move(tensors[kMetadataKey]);
  tensors.erase(kMetadataKey);
  return {std::move(tensors), metadata.is_object() ? std::move(metadata) : Json::object(),
          bytes.substr(length)};
}

bool is_model_tensor_name(const std::string& name) {
  // "slow_copy." is the stored prefix of the EMA model.
  return std::ranges::any_of(std::array{"view_selector.", "encoder.", "partitions.", "objective.",
                                        "combiner.", "slow_copy."},
                             [&](const char* prefix) { return name.starts_with(prefix); });
}

}  // namespace skelbench
