/* The field offsets and constants that ABI 1 guarantees. The build compiles this as C11 and as
 * C++20. */
#include <assert.h>
#include <skelbench/plugin.h>
#include <stddef.h>

#define ASSERT_OFFSET(type, field, offset) \
  static_assert(offsetof(type, field) == (offset), #type "." #field)
#define ASSERT_EQUAL(name, value) static_assert((name) == (value), #name)

ASSERT_OFFSET(sb_call, size, 0);
ASSERT_OFFSET(sb_call, training, 4);
ASSERT_OFFSET(sb_call, host, 8);
ASSERT_OFFSET(sb_call, context, 16);

ASSERT_OFFSET(sb_value, type, 0);
ASSERT_OFFSET(sb_value, count, 4);
ASSERT_OFFSET(sb_value, as, 8);

ASSERT_OFFSET(sb_option, size, 0);
ASSERT_OFFSET(sb_option, type, 4);
ASSERT_OFFSET(sb_option, name, 8);
ASSERT_OFFSET(sb_option, help, 16);
ASSERT_OFFSET(sb_option, fallback, 24);
ASSERT_OFFSET(sb_option, bounds, 40);
ASSERT_OFFSET(sb_option, choice_count, 44);
ASSERT_OFFSET(sb_option, lower, 48);
ASSERT_OFFSET(sb_option, upper, 56);
ASSERT_OFFSET(sb_option, choices, 64);

ASSERT_OFFSET(sb_shape, persons, 0);
ASSERT_OFFSET(sb_shape, frames, 8);
ASSERT_OFFSET(sb_shape, joints, 16);
ASSERT_OFFSET(sb_shape, channels, 24);

ASSERT_OFFSET(sb_layout, size, 0);
ASSERT_OFFSET(sb_layout, joints, 4);
ASSERT_OFFSET(sb_layout, dimensions, 8);
ASSERT_OFFSET(sb_layout, part_count, 12);
ASSERT_OFFSET(sb_layout, name, 16);
ASSERT_OFFSET(sb_layout, joint_names, 24);
ASSERT_OFFSET(sb_layout, parents, 32);
ASSERT_OFFSET(sb_layout, parts, 40);
ASSERT_OFFSET(sb_layout, mirrors, 48);

ASSERT_OFFSET(sb_setup, size, 0);
ASSERT_OFFSET(sb_setup, classes, 4);
ASSERT_OFFSET(sb_setup, layout, 8);
ASSERT_OFFSET(sb_setup, clip, 16);
ASSERT_OFFSET(sb_setup, input, 48);
ASSERT_OFFSET(sb_setup, views, 80);
ASSERT_OFFSET(sb_setup, name_count, 84);
ASSERT_OFFSET(sb_setup, names, 88);
ASSERT_OFFSET(sb_setup, aligned, 96);

ASSERT_OFFSET(sb_state, size, 0);
ASSERT_OFFSET(sb_state, trainable, 4);
ASSERT_OFFSET(sb_state, name, 8);
ASSERT_OFFSET(sb_state, value, 16);
ASSERT_OFFSET(sb_state, decay, 24);

ASSERT_OFFSET(sb_function, size, 0);
ASSERT_OFFSET(sb_function, self, 8);
ASSERT_OFFSET(sb_function, forward, 16);
ASSERT_OFFSET(sb_function, backward, 24);

ASSERT_OFFSET(sb_batch, size, 0);
ASSERT_OFFSET(sb_batch, partition_count, 4);
ASSERT_OFFSET(sb_batch, clips, 8);
ASSERT_OFFSET(sb_batch, map, 16);
ASSERT_OFFSET(sb_batch, features, 24);
ASSERT_OFFSET(sb_batch, parts, 32);
ASSERT_OFFSET(sb_batch, labels, 40);
ASSERT_OFFSET(sb_batch, samples, 48);
ASSERT_OFFSET(sb_batch, keys, 56);

ASSERT_OFFSET(sb_component, size, 0);
ASSERT_OFFSET(sb_component, kind, 4);
ASSERT_OFFSET(sb_component, needs, 8);
ASSERT_OFFSET(sb_component, name, 16);
ASSERT_OFFSET(sb_component, summary, 24);
ASSERT_OFFSET(sb_component, describe, 32);
ASSERT_OFFSET(sb_component, create, 40);
ASSERT_OFFSET(sb_component, destroy, 48);
ASSERT_OFFSET(sb_component, forward, 56);
ASSERT_OFFSET(sb_component, partition, 64);
ASSERT_OFFSET(sb_component, losses, 72);
ASSERT_OFFSET(sb_component, classify, 80);
ASSERT_OFFSET(sb_component, promises, 88);

ASSERT_OFFSET(sb_host, size, 0);
ASSERT_OFFSET(sb_host, fail, 8);
ASSERT_OFFSET(sb_host, declare_option, 16);
ASSERT_OFFSET(sb_host, get_option, 24);
ASSERT_OFFSET(sb_host, add_state, 32);
ASSERT_OFFSET(sb_host, set_output, 40);
ASSERT_OFFSET(sb_host, add_loss, 48);
ASSERT_OFFSET(sb_host, zeros, 56);
ASSERT_OFFSET(sb_host, view, 64);
ASSERT_OFFSET(sb_host, invoke, 72);
ASSERT_OFFSET(sb_host, uniform, 80);
ASSERT_OFFSET(sb_host, normal, 88);
ASSERT_OFFSET(sb_host, record, 96);
ASSERT_OFFSET(sb_host, unwrap, 104);
ASSERT_OFFSET(sb_host, wrap, 112);
ASSERT_OFFSET(sb_host, set_momentum, 120);
ASSERT_OFFSET(sb_host, rename_tensors, 128);
ASSERT_OFFSET(sb_host, ignore_tensors, 136);
ASSERT_OFFSET(sb_host, apply, 144);
ASSERT_OFFSET(sb_host, show_points, 152);

ASSERT_OFFSET(sb_compatibility, abi_major, 0);
ASSERT_OFFSET(sb_compatibility, abi_minor, 4);
ASSERT_OFFSET(sb_compatibility, torch, 8);
ASSERT_OFFSET(sb_compatibility, cxx_abi, 12);
ASSERT_OFFSET(sb_compatibility, cuda, 16);

ASSERT_OFFSET(sb_note, owner_size, 0);
ASSERT_OFFSET(sb_note, content_size, 4);
ASSERT_OFFSET(sb_note, type, 8);
ASSERT_OFFSET(sb_note, owner, 12);
ASSERT_OFFSET(sb_note, content, 24);

ASSERT_EQUAL(sizeof(sb_value), 16);
ASSERT_EQUAL(sizeof(sb_shape), 32);
ASSERT_EQUAL(SB_ABI_MAJOR, 1);
ASSERT_EQUAL(SB_NOTE_TYPE, 1);
ASSERT_EQUAL(SB_OK, 0);
ASSERT_EQUAL(SB_FAILED, 1);
ASSERT_EQUAL(SB_NONE, 0);
ASSERT_EQUAL(SB_FLAG, 1);
ASSERT_EQUAL(SB_INTEGER, 2);
ASSERT_EQUAL(SB_REAL, 3);
ASSERT_EQUAL(SB_TEXT, 4);
ASSERT_EQUAL(SB_TENSOR, 5);
ASSERT_EQUAL(SB_LIST, 6);
ASSERT_EQUAL(SB_AT_LEAST, 1);
ASSERT_EQUAL(SB_ABOVE, 2);
ASSERT_EQUAL(SB_AT_MOST, 4);
ASSERT_EQUAL(SB_BELOW, 8);
ASSERT_EQUAL(SB_AUGMENTATION, 1);
ASSERT_EQUAL(SB_VIEW_SELECTOR, 2);
ASSERT_EQUAL(SB_ENCODER, 3);
ASSERT_EQUAL(SB_PARTITIONER, 4);
ASSERT_EQUAL(SB_OBJECTIVE, 5);
ASSERT_EQUAL(SB_COMBINER, 6);
ASSERT_EQUAL(SB_NEEDS_LABELS, 1);
ASSERT_EQUAL(SB_NEEDS_VIEWS, 2);
ASSERT_EQUAL(SB_NEEDS_PARTS, 4);
ASSERT_EQUAL(SB_REPLAYABLE, 1);
