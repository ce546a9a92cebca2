/* An option's one declaration, from which validation, `plugins show` and stage keys all come. */
#ifndef SKELBENCH_ABI_OPTION_H
#define SKELBENCH_ABI_OPTION_H

#include "value.h"

/* Which of an option's bounds apply. */
enum { SB_AT_LEAST = 1, SB_ABOVE = 2, SB_AT_MOST = 4, SB_BELOW = 8 };

typedef struct sb_option {
  uint32_t size;
  int32_t type;     /* SB_FLAG, SB_INTEGER, SB_REAL or SB_TEXT */
  const char* name; /* lower case, digits and underscores; not "use" */
  const char* help; /* one line */
  sb_value
      fallback; /* the default: of `type`, or an SB_LIST of it, which makes this a list option */
  uint32_t bounds;
  uint32_t choice_count;
  double lower, upper;
  const char* const* choices; /* the texts allowed; with none, any text is */
} sb_option;

#endif
