/* ABI version, status codes and opaque handles.
 *
 * Rules that hold across the whole ABI:
 * - A struct that starts with `size` is extended only by appending fields. The writer sets `size`
 *   to the sizeof it was compiled with; the reader treats fields beyond `size` as zero.
 * - Strings are UTF-8 and NUL-terminated.
 * - A pointer argument is valid until the function returns, unless documented otherwise.
 * - Memory is freed by the side that allocated it, and no exception crosses the ABI boundary. */
#ifndef SKELBENCH_ABI_BASE_H
#define SKELBENCH_ABI_BASE_H

#include <stdint.h>

/* A host loads plugins of its own major version whose minor version is not above its own. */
#define SB_ABI_MAJOR 1
#define SB_ABI_MINOR 1

/* A function that returns SB_FAILED must first set the call's error message: see sb_host.fail. */
typedef int32_t sb_status;
enum { SB_OK = 0, SB_FAILED = 1 };

/* A tensor that the host owns. The handle is valid until the call that created it returns; one
 * returned by sb_host.add_state is valid for the lifetime of the component. */
typedef struct sb_tensor sb_tensor;

typedef struct sb_host sb_host;

/* One call from the host into a plugin. Use it only on the thread that received it. */
typedef struct sb_call {
  uint32_t size;
  uint32_t training; /* 1 while training; 0 while evaluating, when state must not change */
  const sb_host* host;
  void* context; /* private to the host */
} sb_call;

#endif
