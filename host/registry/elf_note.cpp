#include "registry/elf_note.hpp"

#include <elf.h>

#include <optional>

#include "base/error.hpp"
#include "base/text.hpp"
#include "version.hpp"

namespace skelbench {
namespace {

#if defined(__aarch64__)
constexpr int kMachine = EM_AARCH64;
#else
constexpr int kMachine = EM_X86_64;
#endif

std::string_view get_slice(std::string_view bytes, uint64_t offset, uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    throw InputError("the file is truncated; copy or build it again");
  }
  return bytes.substr(offset, size);
}

template <class T>
T read_at(std::string_view bytes, uint64_t offset) {
  T value;
  get_slice(bytes, offset, sizeof(T)).copy(reinterpret_cast<char*>(&value), sizeof(T));
  return value;
}

std::optional<sb_compatibility> find_note(std::string_view notes, uint64_t alignment) {
  const auto align_up = [&](uint64_t offset) {
    return (offset + alignment - 1) / alignment * alignment;
  };
  for (uint64_t offset = 0; offset < notes.size();) {
    const auto note = read_at<Elf64_Nhdr>(notes, offset);
    const std::string_view owner = get_slice(notes, offset + sizeof(note), note.n_namesz);
    const uint64_t content = align_up(offset + sizeof(note) + note.n_namesz);
    if (note.n_type == SB_NOTE_TYPE &&
        owner == std::string_view(SB_NOTE_OWNER, sizeof(SB_NOTE_OWNER))) {
      sb_compatibility compatibility{};
      get_slice(notes, content, note.n_descsz)
          .copy(reinterpret_cast<char*>(&compatibility), sizeof(compatibility));
      return compatibility;
    }
    offset = align_up(content + note.n_descsz);
  }
  return std::nullopt;
}

sb_compatibility read_note(std::string_view bytes) {
  if (!bytes.starts_with(ELFMAG))
    throw InputError("not a shared library; remove it from the plugin directory");
  const auto header = read_at<Elf64_Ehdr>(bytes, 0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != kMachine) {
    throw InputError("built for another CPU architecture; build it on this machine");
  }
  // The section headers are last in the file, so this bounds check detects truncation.
  get_slice(bytes, header.e_shoff, uint64_t{header.e_shnum} * header.e_shentsize);
  std::optional<sb_compatibility> note;
  for (uint64_t index = 0; index < header.e_phnum; ++index) {
    const auto segment = read_at<Elf64_Phdr>(bytes, header.e_phoff + index * sizeof(Elf64_Phdr));
    const std::string_view content = get_slice(bytes, segment.p_offset, segment.p_filesz);
    if (segment.p_type == PT_NOTE && !note) note = find_note(content, segment.p_align == 8 ? 8 : 4);
  }
  if (!note)
    throw InputError(
        "not a skelbench plugin; a plugin's source must use the SKELBENCH_PLUGIN or SB_ENTRY "
        "macro");
  return *note;
}

std::string describe_cuda(uint32_t version) {
  return version == 0 ? "no CUDA" : fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10);
}

std::string describe_torch(uint32_t version, uint32_t cxx_abi) {
  return fmt::format("LibTorch {}{}", format_version(version),
                     cxx_abi != 0 ? "" : " with the old C++ ABI");
}

}  // namespace

sb_compatibility validate_plugin(std::string_view bytes) {
  const sb_compatibility note = read_note(bytes);
  if (note.abi_major != SB_ABI_MAJOR || note.abi_minor > SB_ABI_MINOR) {
    throw InputError(
        "built for plugin ABI {}.{}, but this host has {}.{}; rebuild it against this host",
        note.abi_major, note.abi_minor, SB_ABI_MAJOR, SB_ABI_MINOR);
  }
  if (note.torch != 0 && (note.torch != kTorchVersion || note.cxx_abi != _GLIBCXX_USE_CXX11_ABI)) {
    throw InputError("built for {}, but this host has {}; rebuild it against this host",
                     describe_torch(note.torch, note.cxx_abi),
                     describe_torch(kTorchVersion, _GLIBCXX_USE_CXX11_ABI));
  }
  if (note.cuda != 0 && note.cuda / 1000 != kCudaVersion / 1000) {
    throw InputError("built for {}, but this host has {}; rebuild it against this host",
                     describe_cuda(note.cuda), describe_cuda(kCudaVersion));
  }
  return note;
}

}  // namespace skelbench
