// Adapts a C++ component class to the C ABI's sb_component.
#pragma once

#include <memory>

#include "kinds.hpp"

namespace skelbench::detail {

template <class C>
class Adapter {
 public:
  static sb_component make_component(const char* name) {
    sb_component result{};
    result.size = sizeof(sb_component);
    result.kind = C::kind;
    result.needs = C::needs;
    result.promises = C::promises;
    result.name = name;
    result.summary = C::summary;
    result.describe = describe;
    result.create = create;
    result.destroy = [](void* self) { delete static_cast<C*>(self); };
    if constexpr (C::kind == SB_PARTITIONER) {
      result.partition = partition;
    } else if constexpr (C::kind == SB_OBJECTIVE) {
      result.losses = losses;
      if constexpr (requires { &C::classify; }) result.classify = classify;
    } else {
      result.forward = forward;
    }
    return result;
  }

 private:
  static sb_status describe(sb_call* call) {
    return catch_exceptions(call, [] {
      Options options;
      C::describe(options);
      options.declare();
    });
  }

  static sb_status create(sb_call* call, const sb_setup* abi_setup, void** self) {
    return catch_exceptions(call, [&] {
      const Setup setup(*abi_setup);
      std::unique_ptr<C> component;
      if constexpr (std::constructible_from<C, const Setup&>) {
        component = std::make_unique<C>(setup);
      } else {
        component = std::make_unique<C>();
      }
      component->register_state(setup);
      *self = component.release();
    });
  }

  template <class Method>
  static sb_status call_method(void* self, sb_call* call, sb_tensor** output,
                               const Method& method) {
    return catch_exceptions(call, [&] {
      C& component = *static_cast<C*>(self);
      component.begin_call();
      *output = C::to_handle(method(component));
    });
  }

  static sb_status forward(void* self, sb_call* call, sb_tensor* input, sb_tensor** output) {
    return call_method(self, call, output, [&](C& component) {
      if constexpr (C::kind == SB_AUGMENTATION) {
        Random random;
        return component.apply(Clip(Tensor(input)), random).tensor();
      } else {
        return component.forward(C::from_handle(input));
      }
    });
  }

  static sb_status partition(void* self, sb_call* call, sb_tensor** weights) {
    return call_method(self, call, weights, [](C& component) { return component.weights(); });
  }

  static sb_status losses(void* self, sb_call* call, const sb_batch* abi_batch,
                          sb_tensor** output) {
    return call_method(self, call, output, [&](C& component) {
      typename C::Batch batch;
      batch.clips = C::from_handle(abi_batch->clips);
      batch.map = C::from_handle(abi_batch->map);
      batch.features = C::from_handle(abi_batch->features);
      batch.labels = C::from_handle(abi_batch->labels);
      batch.samples = C::from_handle(abi_batch->samples);
      batch.keys = C::from_handle(abi_batch->keys);
      for (sb_tensor* parts : std::span(abi_batch->parts, abi_batch->partition_count)) {
        batch.parts.push_back(C::from_handle(parts));
      }
      return component.losses(batch);
    });
  }

  static sb_status classify(void* self, sb_call* call, sb_tensor* features, sb_tensor** scores) {
    return call_method(self, call, scores,
                       [&](C& component) { return component.classify(C::from_handle(features)); });
  }
};

}  // namespace skelbench::detail

#define SKELBENCH_DETAIL_PLUGIN(Class, name, torch_version, cxx_abi)                               \
  SB_ENTRY(torch_version, cxx_abi) {                                                               \
    static const sb_component component = skelbench::detail::Adapter<Class>::make_component(name); \
    return &component;                                                                             \
  }
