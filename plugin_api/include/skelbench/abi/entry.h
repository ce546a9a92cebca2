/* The plugin's entry point, and the ELF note that the host checks before loading the plugin. */
#ifndef SKELBENCH_ABI_ENTRY_H
#define SKELBENCH_ABI_ENTRY_H

#include "component.h"

#define SB_NOTE_OWNER "skelbench"
#define SB_NOTE_TYPE 1
#define SB_ENTRY_NAME "skelbench_component"

/* The content of an ELF note, which the host reads without running any of the plugin's code. */
typedef struct sb_compatibility {
  uint32_t abi_major, abi_minor;
  uint32_t torch;   /* major * 10000 + minor * 100 + patch; 0 in a portable plugin */
  uint32_t cxx_abi; /* _GLIBCXX_USE_CXX11_ABI, in a torch plugin */
  uint32_t cuda;    /* major * 1000 + minor * 10, if it links CUDA; else 0 */
} sb_compatibility;

typedef struct sb_note {
  uint32_t owner_size, content_size, type;
  char owner[12];
  sb_compatibility content;
} sb_note;

/* skelbench_add_plugin(... CUDA) defines this. */
#ifndef SB_CUDA_VERSION
#define SB_CUDA_VERSION 0
#endif

#ifdef __cplusplus
#define SB_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define SB_EXPORT __attribute__((visibility("default")))
#endif

/* Emits the ELF note and the signature of the entry function, which returns the component:
 *
 *   SB_ENTRY(0, 0) { return &component; }
 *
 * The component must have static storage duration; a plugin is never unloaded. */
#define SB_ENTRY(torch_version, cxx_abi)                                                          \
  __attribute__((section(".note.skelbench"), used, aligned(4))) static const sb_note sb_note_ = { \
      sizeof(SB_NOTE_OWNER),                                                                      \
      sizeof(sb_compatibility),                                                                   \
      SB_NOTE_TYPE,                                                                               \
      SB_NOTE_OWNER,                                                                              \
      {SB_ABI_MAJOR, SB_ABI_MINOR, torch_version, cxx_abi, SB_CUDA_VERSION}};                     \
  SB_EXPORT const sb_component* skelbench_component(void)

#endif
