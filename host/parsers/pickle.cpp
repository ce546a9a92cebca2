#include "parsers/pickle.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>

namespace skelbench {
namespace {

using Kind = PickleObject::Kind;

/// Returns `name` if it is an allowlisted constructor, and throws ParseError otherwise.
std::string_view validate_global(std::string_view module, std::string_view name) {
  const bool is_numpy =
      module == "numpy" || module.starts_with("numpy.core.") || module.starts_with("numpy._core.");
  const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::contains(names, name);
  };
  if ((is_numpy && is_one_of({"_reconstruct", "_frombuffer", "scalar", "dtype", "ndarray"})) ||
      ((module == "builtins" || module == "__builtin__") && is_one_of({"bytes", "set"})) ||
      (module == "_codecs" && name == "encode") ||
      (module == "torch._utils" &&
       is_one_of({"_rebuild_tensor", "_rebuild_tensor_v2", "_rebuild_parameter"})) ||
      ((module == "torch" || module == "torch.cuda") &&
       (name.ends_with("Storage") || is_one_of({"Size", "device"}))) ||
      (module == "argparse" && name == "Namespace") ||
      (module == "collections" && name == "OrderedDict")) {
    return name;
  }
  throw ParseError(
      0, "the pickle references {:?}, which is not plain data; code in a pickle is never executed",
      fmt::format("{}.{}", module.substr(0, 60), name.substr(0, 60)));
}

/// Returns the keys and values passed to OrderedDict(): none, or in Python 2 a list of pairs.
std::vector<const PickleObject*> get_ordered_dict_entries(const PickleObject& arguments) {
  std::vector<const PickleObject*> entries;
  if (arguments.items.empty()) return entries;
  for (const PickleObject* pair : arguments.items[0]->to_list()) {
    if (pair->to_list().size() != 2) throw ParseError(0, "a dict's entry is not a pair");
    entries.insert(entries.end(), pair->items.begin(), pair->items.end());
  }
  return entries;
}

/// The pickle stack machine. Opcode names are those of Python's pickletools. Each execute_*
/// function returns false if `opcode` is not in its group.
class Unpickler {
 public:
  Unpickler(std::string_view bytes, std::deque<PickleObject>& objects)
      : size_(bytes.size()), rest_(bytes), objects_(objects) {}

  const PickleObject* run() {
    if (!rest_.starts_with('\x80')) throw ParseError(0, "not a pickle of protocol 2 to 5");
    for (char opcode = read_bytes(1)[0]; opcode != '.'; opcode = read_bytes(1)[0]) {
      if (!execute_value_opcode(opcode) && !execute_container_opcode(opcode) &&
          !execute_control_opcode(opcode)) {
        fail(fmt::format("the opcode 0x{:02x} is not supported; only plain data can be read",
                         static_cast<unsigned char>(opcode)));
      }
    }
    return pop();
  }

  size_t get_offset() const { return size_ - rest_.size(); }

 private:
  [[noreturn]] void fail(const std::string& cause) const {
    throw ParseError(0, "at byte {}: {}", size_ - rest_.size(), cause);
  }

  std::string_view read_bytes(uint64_t count) {
    if (count > rest_.size()) fail("the file is truncated");
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return bytes;
  }

  uint64_t read_unsigned(uint64_t width) {
    uint64_t value = 0;
    const std::string_view bytes = read_bytes(width);
    for (size_t i = bytes.size(); i-- > 0;)
      value = value << 8 | static_cast<unsigned char>(bytes[i]);
    return value;
  }

  double read_signed(uint64_t width) {
    if (width == 0) return 0;
    if (width > 8) return read_bytes(width), std::numeric_limits<double>::infinity();
    const uint64_t unused_bits = 64 - 8 * width;
    return static_cast<double>(static_cast<int64_t>(read_unsigned(width) << unused_bits) >>
                               unused_bits);
  }

  std::string_view read_line() {
    const std::string_view line = read_bytes(rest_.find('\n'));
    read_bytes(1);
    return line;
  }

  bool push(PickleObject object) {
    stack_.push_back(&objects_.emplace_back(std::move(object)));
    return true;
  }

  PickleObject* top() {
    if (stack_.size() <= (marks_.empty() ? 0 : marks_.back())) fail("the stack is empty");
    return stack_.back();
  }

  PickleObject* pop() {
    PickleObject* const object = top();
    stack_.pop_back();
    return object;
  }

  std::vector<const PickleObject*> pop_items(size_t count) {
    std::vector<const PickleObject*> items(count);
    while (count > 0) items[--count] = pop();
    return items;
  }

  std::vector<const PickleObject*> pop_to_mark() {
    if (marks_.empty()) fail("the stack has no MARK");
    std::vector<const PickleObject*> items = pop_items(stack_.size() - marks_.back());
    marks_.pop_back();
    return items;
  }

  bool extend(Kind kind, const std::vector<const PickleObject*>& items) {
    PickleObject& target = *top();
    if (target.kind != kind || (kind == Kind::kDict && items.size() % 2 != 0))
      fail("items are added to the wrong kind of object");
    target.items.insert(target.items.end(), items.begin(), items.end());
    return true;
  }

  bool execute_value_opcode(char opcode) {
    const auto push_bytes = [&](Kind kind, int width) {
      return push({kind, 0, read_bytes(read_unsigned(width))});
    };
    switch (opcode) {
      case 'N':  // NONE
        return push({});
      case '\x88':  // NEWTRUE
        return push({Kind::kInteger, 1});
      case '\x89':  // NEWFALSE
        return push({Kind::kInteger, 0});
      case 'K':  // BININT1
        return push({Kind::kInteger, static_cast<double>(read_unsigned(1))});
      case 'M':  // BININT2
        return push({Kind::kInteger, static_cast<double>(read_unsigned(2))});
      case 'J':  // BININT
        return push({Kind::kInteger, read_signed(4)});
      case '\x8a':  // LONG1
        return push({Kind::kInteger, read_signed(read_unsigned(1))});
      case 'G':  // BINFLOAT
        return push({Kind::kReal, std::bit_cast<double>(__builtin_bswap64(read_unsigned(8)))});
      case '\x8c':  // SHORT_BINUNICODE
        return push_bytes(Kind::kString, 1);
      case 'X':  // BINUNICODE
        return push_bytes(Kind::kString, 4);
      case '\x8d':  // BINUNICODE8
        return push_bytes(Kind::kString, 8);
      case 'C':  // SHORT_BINBYTES
      case 'U':  // SHORT_BINSTRING
        return push_bytes(Kind::kBytes, 1);
      case 'B':  // BINBYTES
      case 'T':  // BINSTRING
        return push_bytes(Kind::kBytes, 4);
      case '\x8e':  // BINBYTES8
      case '\x96':  // BYTEARRAY8
        return push_bytes(Kind::kBytes, 8);
      case 'c': {  // GLOBAL
        const std::string_view module = read_line();
        return push({Kind::kName, 0, validate_global(module, read_line())});
      }
      case '\x93': {  // STACK_GLOBAL
        const auto names = pop_items(2);
        return push({Kind::kName, 0, validate_global(names[0]->bytes, names[1]->bytes)});
      }
      default:
        return false;
    }
  }

  bool execute_container_opcode(char opcode) {
    switch (opcode) {
      case ']':     // EMPTY_LIST
      case ')':     // EMPTY_TUPLE
      case '\x8f':  // EMPTY_SET
        return push({Kind::kList});
      case '}':  // EMPTY_DICT
        return push({Kind::kDict});
      case '\x85':  // TUPLE1
      case '\x86':  // TUPLE2
      case '\x87':  // TUPLE3
        return push({Kind::kList, 0, {}, pop_items(opcode - '\x84')});
      case 't':     // TUPLE
      case 'l':     // LIST
      case '\x91':  // FROZENSET
        return push({Kind::kList, 0, {}, pop_to_mark()});
      case 'a':  // APPEND
        return extend(Kind::kList, pop_items(1));
      case 'e':     // APPENDS
      case '\x90':  // ADDITEMS
        return extend(Kind::kList, pop_to_mark());
      case 's':  // SETITEM
        return extend(Kind::kDict, pop_items(2));
      case 'u':  // SETITEMS
        return extend(Kind::kDict, pop_to_mark());
      case 'b': {  // BUILD
        // BUILD on a dict is ignored: for a PyTorch state dict, it sets only the modules' version
        // numbers.
        const auto state = pop_items(1);
        return top()->kind == Kind::kDict || extend(Kind::kCall, state);
      }
      case 'Q':  // BINPERSID
        return push({Kind::kCall, 0, "persistent", pop_items(1)});
      case 'R':       // REDUCE
      case '\x81': {  // NEWOBJ
        const auto call = pop_items(2);
        if (call[0]->kind != Kind::kName || call[1]->kind != Kind::kList)
          fail("the called object is not a constructor");
        if (call[0]->bytes == "OrderedDict")
          return push({Kind::kDict, 0, {}, get_ordered_dict_entries(*call[1])});
        if (call[0]->bytes == "bytes") return push({Kind::kBytes});
        return push({Kind::kCall, 0, call[0]->bytes, {call[1]}});
      }
      default:
        return false;
    }
  }

  bool execute_control_opcode(char opcode) {
    switch (opcode) {
      case '\x80':  // PROTO
        read_bytes(1);
        break;
      case '\x95':  // FRAME
        read_bytes(8);
        break;
      case '\x98':  // READONLY_BUFFER
        break;
      case '(':  // MARK
        marks_.push_back(stack_.size());
        break;
      case '0':  // POP
        pop();
        break;
      case '1':  // POP_MARK
        pop_to_mark();
        break;
      case 'q':  // BINPUT
      case 'r':  // LONG_BINPUT
        memo_[read_unsigned(opcode == 'q' ? 1 : 4)] = top();
        break;
      case '\x94':  // MEMOIZE
        memo_.emplace(memo_.size(), top());
        break;
      case 'h':    // BINGET
      case 'j': {  // LONG_BINGET
        const auto found = memo_.find(read_unsigned(opcode == 'h' ? 1 : 4));
        if (found == memo_.end()) fail("the memo index is not defined");
        stack_.push_back(found->second);
        break;
      }
      default:
        return false;
    }
    return true;
  }

  size_t size_;
  std::string_view rest_;
  std::deque<PickleObject>& objects_;
  std::vector<PickleObject*> stack_;
  std::vector<size_t> marks_;
  std::unordered_map<uint64_t, PickleObject*> memo_;
};

}  // namespace

Pickle::Pickle(std::string_view bytes) {
  Unpickler unpickler(bytes, objects_);
  root_ = unpickler.run();
  rest_ = bytes.substr(unpickler.get_offset());
}

}  // namespace skelbench
