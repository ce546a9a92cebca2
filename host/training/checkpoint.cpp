#include "training/checkpoint.hpp"

#include <ATen/ops/empty.h>

#include "data/archive.hpp"
#include "lineage/safetensors_header.hpp"
#include "parsers/state_dict.hpp"

namespace skelbench {
namespace {

/// The start of the pickled magic number in torch.save's legacy format.
constexpr std::string_view kLegacyMagic = "\x8a\x0a\x6c\xfc\x9c\x46";

at::ScalarType parse_scalar_type(const std::string& name) {
  for (const at::ScalarType type : {at::kDouble, at::kFloat, at::kHalf, at::kBFloat16, at::kLong,
                                    at::kInt, at::kShort, at::kChar, at::kByte, at::kBool}) {
    if (name == c10::toString(type)) return type;
  }
  throw ParseError(0, "a tensor has the unknown type {:?}", name);
}

TensorMap make_tensors(const StateDict& state_dict,
                       const std::function<std::string(const std::string&)>& read_storage) {
  TensorMap storages, tensors;
  for (const auto& [name, tensor] : state_dict) {
    at::Tensor& storage = storages[tensor.storage];
    if (!storage.defined()) {
      const std::string bytes = read_storage(tensor.storage);
      const at::ScalarType type = parse_scalar_type(tensor.type);
      storage = at::empty({static_cast<int64_t>(bytes.size() / c10::elementSize(type))}, type);
      bytes.copy(static_cast<char*>(storage.data_ptr()), storage.nbytes());
    }
    try {
      tensors[name] = storage.as_strided(tensor.sizes, tensor.strides, tensor.offset);
    } catch (const c10::Error&) {
      throw ParseError(0, "{} does not fit in its storage", name);
    }
  }
  return tensors;
}

TensorMap load_zip_checkpoint(const fs::path& file) {
  Archive archive(file);
  const auto read_member = [&](const std::string& name) {
    // torch.save puts all members in one directory, named after the file at the time of saving.
    const auto member =
        std::ranges::find(archive.get_member_names(), name,
                          [](const std::string& path) { return path.substr(path.find('/') + 1); });
    if (member == archive.get_member_names().end())
      throw ParseError(0, "not a checkpoint: the archive has no {}", name);
    std::string bytes;
    archive.open_member(member - archive.get_member_names().begin(),
                        [&](const Archive::Reader& read) { bytes = read(SIZE_MAX); });
    return bytes;
  };
  const std::string content = read_member("data.pkl");
  return make_tensors(parse_state_dict(Pickle(content).root()),
                      [&](const std::string& key) { return read_member("data/" + key); });
}

TensorMap load_legacy_checkpoint(std::string_view bytes) {
  const LegacyCheckpoint checkpoint(bytes);
  return make_tensors(checkpoint.tensors, [&](const std::string& key) {
    if (!checkpoint.storages.contains(key)) throw ParseError(0, "a tensor has no storage");
    return std::string(checkpoint.storages.at(key));
  });
}

}  // namespace

TensorMap load_checkpoint(const fs::path& file) {
  if (!fs::is_regular_file(file)) throw InputError("{}: no such file", file.string());
  const MappedFile mapping(file);
  const std::string_view bytes = mapping.bytes();
  return with_file_context(file, [&] {
    if (bytes.starts_with("PK\x03\x04")) return load_zip_checkpoint(file);
    if (bytes.substr(0, 32).contains(kLegacyMagic)) return load_legacy_checkpoint(bytes);
    if (is_safetensors(bytes)) return load_safetensors(file);
    throw ParseError(0, "not a checkpoint: expected a torch.save or safetensors file");
  });
}

}  // namespace skelbench
