#include "nn/backends/cpu/kernels/gemm.hpp"

#include <omp.h>

#include <array>
#include <map>
#include <oneapi/dnnl/dnnl.hpp>

namespace skelbench::nn::cpu {
namespace {

using dnnl::memory;
using Type = memory::data_type;
using Tag = memory::format_tag;

const dnnl::engine& get_engine() {
  static const auto& cpu = *new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return cpu;
}

dnnl::stream& get_stream() {
  thread_local dnnl::stream thread_stream(get_engine());
  return thread_stream;
}

Type to_dnnl_type(Precision precision) {
  return precision == Precision::kFp32 ? Type::f32 : Type::bf16;
}

/// Limits OpenMP to one thread in a scope. oneDNN fixes a primitive's thread count at its creation.
class SingleThreadGuard {
 public:
  SingleThreadGuard() { omp_set_num_threads(1); }
  SingleThreadGuard(const SingleThreadGuard&) = delete;
  SingleThreadGuard& operator=(const SingleThreadGuard&) = delete;
  ~SingleThreadGuard() { omp_set_num_threads(previous_thread_count_); }

 private:
  int previous_thread_count_ = omp_get_max_threads();
};

/// A oneDNN matmul primitive with preallocated memory objects, so that run() allocates nothing.
class MatmulPrimitive {
 public:
  MatmulPrimitive(const memory::desc& left, const memory::desc& right, bool accumulate) {
    const SingleThreadGuard single_thread;
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    if (accumulate) {
      dnnl::post_ops sum;
      sum.append_sum();
      attributes.set_post_ops(sum);
    }
    const memory::desc result({left.get_dims()[0], right.get_dims()[1]}, Type::f32, Tag::ab);
    const dnnl::matmul::primitive_desc description(get_engine(), left, right, result, attributes);
    matmul_ = dnnl::matmul(description);
    memories_ = {memory(left, get_engine(), DNNL_MEMORY_NONE),
                 memory(description.weights_desc(), get_engine(), DNNL_MEMORY_NONE),
                 memory(result, get_engine(), DNNL_MEMORY_NONE),
                 memory(description.scratchpad_desc(), get_engine())};
  }

  memory::desc get_weights_desc() const { return memories_[1].get_desc(); }

  void run(const void* left, const void* right, float* result) const {
    memories_[0].set_data_handle(const_cast<void*>(left));
    memories_[1].set_data_handle(const_cast<void*>(right));
    memories_[2].set_data_handle(result);
    const std::array<dnnl_exec_arg_t, 4> arguments{{{DNNL_ARG_SRC, memories_[0].get()},
                                                    {DNNL_ARG_WEIGHTS, memories_[1].get()},
                                                    {DNNL_ARG_DST, memories_[2].get()},
                                                    {DNNL_ARG_SCRATCHPAD, memories_[3].get()}}};
    dnnl::error::wrap_c_api(dnnl_primitive_execute(matmul_.get(), get_stream().get(),
                                                   arguments.size(), arguments.data()),
                            "oneDNN matmul failed");
  }

 private:
  dnnl::matmul matmul_;
  std::array<memory, 4> memories_;
};

enum class GemmKind { kLayoutQuery, kMultiply, kAccumulate, kTransposedAccumulate };

/// Returns this thread's cached primitive for `kind` and the shape. Calls `make` on a cache miss.
template <class Make>
const MatmulPrimitive& get_cached_primitive(GemmKind kind, int64_t rows, int64_t inner,
                                            int64_t columns, Precision precision,
                                            const Make& make) {
  thread_local std::map<std::tuple<GemmKind, int64_t, int64_t, int64_t, Precision>, MatmulPrimitive>
      cache;
  const std::tuple key(kind, rows, inner, columns, precision);
  const auto found = cache.find(key);
  return (found != cache.end() ? found : cache.emplace(key, make()).first)->second;
}

}  // namespace

struct PackedWeights::Packed {
  memory values;
  int64_t inner, columns;
  Precision precision;
};

bool has_bf16_gemm() {
  const auto supports_isa = [](dnnl::cpu_isa isa) {
    return (static_cast<int>(dnnl::get_effective_cpu_isa()) & static_cast<int>(isa)) ==
           static_cast<int>(isa);
  };
  return supports_isa(dnnl::cpu_isa::avx512_core_bf16);
}

PackedWeights::PackedWeights(const float* values, int64_t inner, int64_t columns,
                             int64_t row_stride, int64_t column_stride, Precision precision) {
  constexpr int64_t kTypicalRows = 200;
  const MatmulPrimitive& layout_query =
      get_cached_primitive(GemmKind::kLayoutQuery, kTypicalRows, inner, columns, precision, [&] {
        return MatmulPrimitive({{kTypicalRows, inner}, to_dnnl_type(precision), Tag::ab},
                               {{inner, columns}, to_dnnl_type(precision), Tag::any}, false);
      });
  const SingleThreadGuard single_thread;
  memory unpacked({{inner, columns}, Type::f32, memory::dims{row_stride, column_stride}},
                  get_engine(), const_cast<float*>(values));
  memory packed(layout_query.get_weights_desc(), get_engine());
  dnnl::reorder(unpacked, packed).execute(get_stream(), unpacked, packed);
  packed_ = std::make_shared<Packed>(packed, inner, columns, precision);
}

void PackedWeights::multiply(const void* left, int64_t rows, float* result, bool accumulate) const {
  const Packed& weights = *packed_;
  get_cached_primitive(accumulate ? GemmKind::kAccumulate : GemmKind::kMultiply, rows,
                       weights.inner, weights.columns, weights.precision,
                       [&] {
                         return MatmulPrimitive(
                             {{rows, weights.inner}, to_dnnl_type(weights.precision), Tag::ab},
                             weights.values.get_desc(), accumulate);
                       })
      .run(left, weights.values.get_data_handle(), result);
}

void gemm_transposed_accumulate(const void* left, const void* right, int64_t rows, int64_t inner,
                                int64_t columns, Precision precision, float* sums) {
  get_cached_primitive(GemmKind::kTransposedAccumulate, rows, inner, columns, precision, [&] {
    return MatmulPrimitive({{inner, rows}, to_dnnl_type(precision), Tag::ba},
                           {{rows, columns}, to_dnnl_type(precision), Tag::ab}, true);
  }).run(left, right, sums);
}

}  // namespace skelbench::nn::cpu
