#include "training/safetensors.hpp"

#include <ATen/ops/empty.h>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "lineage/safetensors_header.hpp"

namespace skelbench {
namespace {

using NamedType = std::pair<std::string_view, at::ScalarType>;
constexpr std::array<NamedType, 10> kSafetensorsTypes{{{"F64", at::kDouble},
                                                       {"F32", at::kFloat},
                                                       {"F16", at::kHalf},
                                                       {"BF16", at::kBFloat16},
                                                       {"I64", at::kLong},
                                                       {"I32", at::kInt},
                                                       {"I16", at::kShort},
                                                       {"I8", at::kChar},
                                                       {"U8", at::kByte},
                                                       {"BOOL", at::kBool}}};

constexpr const char* kTensorsChecksumKey = "skelbench.tensors_checksum";

/// Returns a view of the data of `tensor`, which must be contiguous and in host memory.
std::string_view get_bytes(const at::Tensor& tensor) {
  return {static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes()};
}

std::string compute_checksum(const TensorMap& tensors) {
  std::string digests;
  for (const auto& [name, tensor] : tensors)
    digests.append(name).append(compute_digest(get_bytes(tensor)));
  return compute_digest(digests);
}

at::Tensor read_tensor(const Json& entry, std::string_view data) {
  const auto* type =
      std::ranges::find(kSafetensorsTypes, entry.at("dtype").get<std::string>(), &NamedType::first);
  if (type == kSafetensorsTypes.end())
    throw InputError("unknown type {}", serialize_json(entry.at("dtype")));
  const std::vector<int64_t> shape = entry.at("shape");
  const std::array<uint64_t, 2> range = entry.at("data_offsets");
  auto bytes = static_cast<double>(c10::elementSize(type->second));
  for (const int64_t size : shape) bytes *= static_cast<double>(size);
  if (range[0] > range[1] || range[1] > data.size() ||
      bytes != static_cast<double>(range[1] - range[0])) {
    throw InputError("a tensor does not fit in the file");
  }
  at::Tensor tensor = at::empty(shape, type->second);
  std::copy_n(data.data() + range[0], tensor.nbytes(), static_cast<char*>(tensor.data_ptr()));
  return tensor;
}

}  // namespace

void save_safetensors(const fs::path& file, TensorMap tensors, Json metadata) {
  for (auto& [name, tensor] : tensors) tensor = tensor.detach().cpu().contiguous();
  metadata[kTensorsChecksumKey] = compute_checksum(tensors);
  Json header{{kMetadataKey, std::move(metadata)}};
  uint64_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    const auto* type =
        std::ranges::find(kSafetensorsTypes, tensor.scalar_type(), &NamedType::second);
    if (type == kSafetensorsTypes.end())
      throw std::runtime_error(name + " has a type that cannot be saved");
    header[name] = {{"dtype", type->first},
                    {"shape", tensor.sizes().vec()},
                    {"data_offsets", {offset, offset + tensor.nbytes()}}};
    offset += tensor.nbytes();
  }
  std::string text = serialize_json(header);
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const uint64_t length = text.size();

  AtomicFile output(file);
  output.write(as_byte_view(std::span(&length, 1)));
  output.write(text);
  for (const auto& [name, tensor] : tensors) output.write(get_bytes(tensor));
  output.commit();
}

Json read_metadata(const fs::path& file) {
  return parse_safetensors_header(MappedFile(file).bytes(), file).metadata;
}

TensorMap load_safetensors(const fs::path& file) {
  const MappedFile mapping(file);
  const SafetensorsHeader header = parse_safetensors_header(mapping.bytes(), file);
  try {
    TensorMap tensors;
    for (const auto& [name, entry] : header.tensors.items())
      tensors.emplace(name, read_tensor(entry, header.data));
    if (header.metadata.contains(kTensorsChecksumKey) &&
        header.metadata[kTensorsChecksumKey] != Json(compute_checksum(tensors)))
      throw InputError(
          "its tensors do not match {} in its metadata; remove that entry if you edited the "
          "tensors",
          kTensorsChecksumKey);
    return tensors;
  } catch (const std::exception& error) {
    throw InputError("{}: corrupt or truncated, or not safetensors: {}", file.string(),
                     error.what());
  }
}

}  // namespace skelbench
