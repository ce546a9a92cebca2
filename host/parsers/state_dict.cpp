#include "parsers/state_dict.hpp"

#include <cstring>
#include <set>

namespace skelbench {
namespace {

using Kind = PickleObject::Kind;

const PickleObject& get_tensor_argument(const PickleObject& call, size_t index) {
  if (call.kind != Kind::kCall || index >= call.items[0]->to_list().size())
    throw ParseError(0, "a tensor or storage has too few arguments");
  return *call.items[0]->items[index];
}

bool is_tensor(const PickleObject& object) {
  return object.kind == Kind::kCall && object.bytes.starts_with("_rebuild_");
}

/// Returns "Float" for a persistent id that refers to a FloatStorage, for example.
std::string get_storage_type(const PickleObject& storage) {
  const std::string_view name = get_tensor_argument(storage, 1).bytes;
  return std::string(name.substr(0, name.rfind("Storage")));
}

StoredTensor parse_tensor(const PickleObject& object) {
  const PickleObject& tensor =
      object.bytes == "_rebuild_parameter" ? get_tensor_argument(object, 0) : object;
  const PickleObject& storage = get_tensor_argument(tensor, 0);
  return {get_storage_type(storage), get_tensor_argument(storage, 2).to_string(),
          get_tensor_argument(tensor, 1).to_integer(), get_tensor_argument(tensor, 2).to_integers(),
          get_tensor_argument(tensor, 3).to_integers()};
}

/// Maps each storage key to its element size in bytes, including the optimizer's storages.
std::map<std::string, uint64_t> collect_element_sizes(const PickleObject& root) {
  static const std::map<std::string, uint64_t> kElementSizes{
      {"Double", 8},   {"Long", 8},  {"Float", 4}, {"Int", 4},  {"Half", 2},
      {"BFloat16", 2}, {"Short", 2}, {"Char", 1},  {"Byte", 1}, {"Bool", 1}};
  std::map<std::string, uint64_t> sizes;
  std::set<const PickleObject*> visited;
  for (std::vector pending{&root}; !pending.empty();) {
    const PickleObject& object = *pending.back();
    pending.pop_back();
    if (!visited.insert(&object).second) continue;
    pending.insert(pending.end(), object.items.begin(), object.items.end());
    if (object.kind != Kind::kCall || object.bytes != "persistent") continue;
    const auto size = kElementSizes.find(get_storage_type(object));
    if (size == kElementSizes.end())
      throw ParseError(0, "a storage has the unknown type {:?}", get_storage_type(object));
    sizes[get_tensor_argument(object, 2).to_string()] = size->second;
  }
  return sizes;
}

}  // namespace

StateDict parse_state_dict(const PickleObject& root) {
  if (root.kind != Kind::kDict)
    throw ParseError(0, "expected a state dict, as torch.save(model.state_dict(), FILE) writes");
  const PickleObject* dict = &root;
  for (const char* key : {"model", "model_state_dict", "state_dict"}) {
    const PickleObject* inner = root.find(key);
    if (inner != nullptr && inner->kind == Kind::kDict) dict = inner;
  }
  StateDict tensors;
  for (size_t i = 0; i < dict->items.size(); i += 2) {
    if (is_tensor(*dict->items[i + 1]))
      tensors[dict->items[i]->to_string()] = parse_tensor(*dict->items[i + 1]);
  }
  if (tensors.empty())
    throw ParseError(0, "the checkpoint has no tensors, at the top level or under \"state_dict\"");
  return tensors;
}

LegacyCheckpoint::LegacyCheckpoint(std::string_view bytes) {
  // Skips three pickles: the magic number, the protocol version and the system information.
  for (int skipped = 0; skipped < 3; ++skipped) bytes = Pickle(bytes).get_remaining_bytes();
  const Pickle content(bytes), keys(content.get_remaining_bytes());
  tensors = parse_state_dict(content.root());
  const auto sizes = collect_element_sizes(content.root());
  bytes = keys.get_remaining_bytes();
  for (const std::string& key : keys.root().to_strings()) {
    if (!sizes.contains(key)) throw ParseError(0, "a storage belongs to no tensor");
    uint64_t count = 0;
    if (bytes.size() < sizeof(count)) throw ParseError(0, "the file is truncated");
    std::memcpy(&count, bytes.data(), sizeof(count));
    bytes.remove_prefix(sizeof(count));
    if (count > bytes.size() / sizes.at(key)) throw ParseError(0, "the file is truncated");
    storages[key] = bytes.substr(0, count * sizes.at(key));
    bytes.remove_prefix(storages[key].size());
  }
}

}  // namespace skelbench
