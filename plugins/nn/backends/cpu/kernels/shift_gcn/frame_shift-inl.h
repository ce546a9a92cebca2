// The temporal shift, and its two frame sources: a stored tensor, or a ring buffer filled on
// demand.
#if defined(SKELBENCH_NN_FRAME_SHIFT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SKELBENCH_NN_FRAME_SHIFT_INL_H
#undef SKELBENCH_NN_FRAME_SHIFT_INL_H
#else
#define SKELBENCH_NN_FRAME_SHIFT_INL_H
#endif

#include "nn/backends/cpu/kernels/shift_gcn/shift_filter.hpp"
#include "nn/backends/cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace skelbench::nn::cpu::HWY_NAMESPACE {

/// A view of `count` consecutive frames, each of `frame_size` values.
template <class T>
struct FrameSpan {
  using Value = T;
  static constexpr bool kNeedsPrefetch = true;

  T* operator[](int64_t frame) const { return data + frame * frame_size; }

  T* data;
  int64_t count, frame_size;
};

/// Frames that are computed on demand and stay in cache. produce(first, count, destination)
/// computes them in order, `chunk` at a time, and only the most recent are retained.
template <class Produce>
class FrameRingBuffer {
 public:
  using Value = float;
  static constexpr bool kNeedsPrefetch = false;

  /// A frame stays valid until the frame `span` later is requested.
  FrameRingBuffer(int64_t count, int64_t frame_size, int64_t span, int64_t chunk,
                  Workspace& workspace, Produce produce)
      : count(count),
        frame_size_(frame_size),
        chunk_(chunk),
        capacity_((std::min(span, count) + 2 * chunk - 2) / chunk * chunk),
        ring_(workspace.allocate<float>(capacity_ * frame_size)),
        produce_(produce) {}

  const float* operator[](int64_t frame) {
    for (; produced_count_ <= frame; produced_count_ += chunk_)
      produce_(produced_count_, std::min(chunk_, count - produced_count_),
               get_slot(produced_count_));
    return get_slot(frame);
  }

  const int64_t count;

 private:
  float* get_slot(int64_t frame) const { return ring_ + frame % capacity_ * frame_size_; }

  int64_t frame_size_, chunk_, capacity_, produced_count_ = 0;
  float* ring_;
  Produce produce_;
};

/// Applies a ShiftFilter to frames [joints, channels], with zeros outside the clip.
template <class Source>
class FrameShift {
 public:
  FrameShift(const ShiftFilter& shift_filter, Source& source, int64_t joints, Workspace& workspace)
      : filter_(shift_filter),
        source_(source),
        joints_(joints),
        active_taps_(workspace.allocate<ActiveTap>(std::ssize(shift_filter.taps))) {}

  /// Calls write(i, c, y) for each vector of the output frame `frame`.
  template <class Write>
  HWY_INLINE void forward(int64_t frame, Write write) {
    ActiveTap* end = active_taps_;
    for (const ShiftFilter::Tap& tap : filter_.taps)
      end = append_tap(end, tap, frame * filter_.stride + tap.distance);
    filter_frame<false>(end, [=](int64_t i, int64_t c, Vec y, Vec) HWY_ATTR { write(i, c, y); });
  }

  /// The source must hold the output gradients. Calls write(i, c, dx, position_derivative) for each
  /// vector of input frame `frame`. Σ x·position_derivative is the gradient of the shift position.
  template <class Write>
  HWY_INLINE void backward(int64_t frame, Write write) {
    ActiveTap* end = active_taps_;
    for (const ShiftFilter::Tap& tap : filter_.taps) {
      if ((frame - tap.distance) % filter_.stride == 0)
        end = append_tap(end, tap, (frame - tap.distance) / filter_.stride);
    }
    filter_frame<true>(end, write);
  }

 private:
  /// A tap whose source frame lies inside the clip.
  struct ActiveTap {
    const typename Source::Value* frame;
    const float* weights;
  };

  ActiveTap* append_tap(ActiveTap* end, const ShiftFilter::Tap& tap, int64_t frame) {
    if (frame < 0 || frame >= source_.count) return end;
    *end = {source_[frame], tap.weights.data()};
    return end + 1;
  }

  /// Processes four joints at a time, so that each load of a tap's weights is used four times.
  template <bool WithDerivative, class Write>
  HWY_INLINE void filter_frame(const ActiveTap* end, Write write) const {
    const ActiveTap* const begin = active_taps_;
    const int64_t channels = filter_.channels, frame_size = joints_ * channels;
    int64_t row = 0;
    for (; row + 4 * channels <= frame_size; row += 4 * channels) {
      filter_rows<WithDerivative>(begin, end, row, channels, write, std::make_index_sequence<4>());
    }
    for (; row < frame_size; row += channels) {
      filter_rows<WithDerivative>(begin, end, row, channels, write, std::make_index_sequence<1>());
    }
  }

  template <bool WithDerivative, class Write, size_t... Row>
  static HWY_INLINE HWY_FLATTEN void filter_rows(const ActiveTap* begin, const ActiveTap* end,
                                                 int64_t first, int64_t channels,
                                                 const Write& write,
                                                 std::index_sequence<Row...> /*rows*/) {
    constexpr int64_t kRows = sizeof...(Row);
    for (int64_t c = 0; c < channels; c += kLanes) {
      const auto get_index = [=](int64_t row) { return first + row * channels + c; };
      if (Source::kNeedsPrefetch && begin != end)
        (prefetch(end[-1].frame + first + c * kRows + Row * kLanes), ...);
      Vec sums[kRows]{(void(Row), zero())...}, derivatives[kRows]{(void(Row), zero())...};
      for (const ActiveTap* tap = begin; tap != end; ++tap) {
        const Vec values[kRows]{load(tap->frame + get_index(Row))...};
        ((sums[Row] = hn::MulAdd(values[Row], load(tap->weights + c), sums[Row])), ...);
        if constexpr (WithDerivative)
          ((derivatives[Row] =
                hn::MulAdd(values[Row], load(tap->weights + channels + c), derivatives[Row])),
           ...);
      }
      (write(get_index(Row), c, sums[Row], derivatives[Row]), ...);
    }
  }

  const ShiftFilter& filter_;
  Source& source_;
  int64_t joints_;
  ActiveTap* active_taps_;
};

}  // namespace skelbench::nn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
