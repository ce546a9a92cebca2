/* Tensor operations from C: macros that convert native arguments to sb_value. */
#ifndef SKELBENCH_C_OPERATIONS_H
#define SKELBENCH_C_OPERATIONS_H

#include <stddef.h>

#include "../plugin.h"

static inline sb_value sb_none(const void* null) {
  (void)null;
  return (sb_value){SB_NONE, 0, {0}};
}
static inline sb_value sb_integer(int64_t number) {
  return (sb_value){SB_INTEGER, 0, {.integer = number}};
}
static inline sb_value sb_real(double number) { return (sb_value){SB_REAL, 0, {.real = number}}; }
static inline sb_value sb_text(const char* text) { return (sb_value){SB_TEXT, 0, {.text = text}}; }
static inline sb_value sb_handle(sb_tensor* tensor) {
  return (sb_value){SB_TENSOR, 0, {.tensor = tensor}};
}
static inline sb_value sb_same(sb_value value) { return value; }

/* Returns whether any tensor in `values` is null, which means that an earlier operation failed. */
static inline int sb_any_failed(const sb_value* values, int32_t count) {
  for (int32_t i = 0; i < count; ++i) {
    if (values[i].type == SB_TENSOR && values[i].as.tensor == NULL) return 1;
    if (values[i].type == SB_LIST && sb_any_failed(values[i].as.items, values[i].count)) return 1;
  }
  return 0;
}

static inline sb_tensor* sb_op(sb_call* call, const char* name, sb_value arguments) {
  sb_value result = sb_none(NULL);
  if (sb_any_failed(&arguments, 1)) return NULL;
  if (call->host->invoke(call, name, arguments.as.items, arguments.count, &result) != SB_OK)
    return NULL;
  if (result.type == SB_LIST && result.count > 0) result = result.as.items[0];
  return result.type == SB_TENSOR ? result.as.tensor : NULL;
}

/* Runs an operation on up to ten arguments, and returns its first result tensor:
 *
 *   SB_OP(call, "permute", x, SB_ITEMS(0, 2, 1))
 *
 * Pass a boolean as 0 or 1, and an omitted optional argument as NULL. */
#define SB_OP(call, name, ...) sb_op(call, name, SB_ITEMS(__VA_ARGS__))

/* Creates an SB_LIST value, valid until the end of the enclosing block. */
#define SB_ITEMS(...)                 \
  ((sb_value){SB_LIST,                \
              SB_COUNT_(__VA_ARGS__), \
              {.items = (const sb_value[]){SB_EACH_(SB_COUNT_(__VA_ARGS__), __VA_ARGS__)}}})

#define SB_VALUE(x)          \
  _Generic((x),              \
      sb_tensor*: sb_handle, \
      void*: sb_none,        \
      double: sb_real,       \
      float: sb_real,        \
      char*: sb_text,        \
      const char*: sb_text,  \
      sb_value: sb_same,     \
      default: sb_integer)(x)

/* Internal: SB_COUNT_ counts up to ten arguments, and SB_EACH_ applies SB_VALUE to each. */
#define SB_COUNT_(...) SB_ELEVENTH_(__VA_ARGS__, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)
#define SB_ELEVENTH_(a, b, c, d, e, f, g, h, i, j, count, ...) count
#define SB_EACH_(count, ...) SB_PASTE_(SB_EACH_, count)(__VA_ARGS__)
#define SB_PASTE_(a, b) a##b
#define SB_EACH_1(a) SB_VALUE(a)
#define SB_EACH_2(a, ...) SB_VALUE(a), SB_EACH_1(__VA_ARGS__)
#define SB_EACH_3(a, ...) SB_VALUE(a), SB_EACH_2(__VA_ARGS__)
#define SB_EACH_4(a, ...) SB_VALUE(a), SB_EACH_3(__VA_ARGS__)
#define SB_EACH_5(a, ...) SB_VALUE(a), SB_EACH_4(__VA_ARGS__)
#define SB_EACH_6(a, ...) SB_VALUE(a), SB_EACH_5(__VA_ARGS__)
#define SB_EACH_7(a, ...) SB_VALUE(a), SB_EACH_6(__VA_ARGS__)
#define SB_EACH_8(a, ...) SB_VALUE(a), SB_EACH_7(__VA_ARGS__)
#define SB_EACH_9(a, ...) SB_VALUE(a), SB_EACH_8(__VA_ARGS__)
#define SB_EACH_10(a, ...) SB_VALUE(a), SB_EACH_9(__VA_ARGS__)

#endif
