/* The values of options, and the arguments and results of tensor operations. */
#ifndef SKELBENCH_ABI_VALUE_H
#define SKELBENCH_ABI_VALUE_H

#include "base.h"

enum {
  SB_NONE = 0,
  SB_FLAG = 1,
  SB_INTEGER = 2,
  SB_REAL = 3,
  SB_TEXT = 4,
  SB_TENSOR = 5,
  SB_LIST = 6
};

/* A tagged union. It is stored in arrays, so its size can never change. */
typedef struct sb_value {
  int32_t type;
  int32_t count; /* the number of items in an SB_LIST */
  union {
    int64_t integer; /* also a flag: 0 or 1 */
    double real;
    const char* text;
    sb_tensor* tensor;
    const struct sb_value* items;
  } as;
} sb_value;

#endif
