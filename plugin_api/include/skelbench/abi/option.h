/* The declaration of an option, used for validation, `plugins show` and stage keys. */
#ifndef SKELBENCH_ABI_OPTION_H
#define SKELBENCH_ABI_OPTION_H

#include "value.h"

/* Flags for sb_option.bounds: whether `lower` and `upper` apply, inclusively or exclusively. */
enum { SB_AT_LEAST = 1, SB_ABOVE = 2, SB_AT_MOST = 4, SB_BELOW = 8 };

typedef struct sb_option {
  uint32_t size;
  int32_t type;     /* SB_FLAG, SB_INTEGER, SB_REAL or SB_TEXT */
  const char* name; /* lower case, digits and underscores; not "use" */
  const char* help; /* one line */
  /* The default value. Its type is `type`, or SB_LIST (of `type`) to declare a list option. */
  sb_value fallback;
  uint32_t bounds;
  uint32_t choice_count;
  double lower, upper;
  const char* const* choices; /* the allowed strings; any string if choice_count is 0 */
} sb_option;

#endif
