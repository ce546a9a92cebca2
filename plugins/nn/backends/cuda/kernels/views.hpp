// Tensor views and register tiles for the CUDA kernels. Compiled for both host and device.
#pragma once

#include <c10/util/BFloat16.h>

#include "nn/backends/batch_norm_math.hpp"

namespace skelbench::nn::cuda {

/// Frames that a thread processes at a time, so that the latencies of their loads overlap.
constexpr int kTileFrames = 8;
/// Linear interpolation of a tile reads one extra frame.
constexpr int kWindowFrames = kTileFrames + 1;

/// A fixed-size array that stays in registers when its loops are unrolled.
template <class T, int Size>
struct RegisterArray {
  SKELBENCH_HOST_DEVICE T operator[](int i) const { return items[i]; }
  T items[Size];
};
using FrameTile = RegisterArray<float, kTileFrames>;
using FrameIndices = RegisterArray<int, kWindowFrames>;

/// Returns {make(0), ..., make(Size - 1)}, with the loop unrolled.
template <int Size = kTileFrames, class Make>
SKELBENCH_HOST_DEVICE auto generate_array(const Make& make) {
  RegisterArray<decltype(make(0)), Size> array;
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
  for (int i = 0; i < Size; ++i) array.items[i] = make(i);
  return array;
}

SKELBENCH_HOST_DEVICE inline float sum(const FrameTile& tile) {
  float total = 0;
  generate_array([&](int i) { return total += tile[i]; });
  return total;
}

SKELBENCH_HOST_DEVICE inline float dot(const FrameTile& left, const FrameTile& right) {
  return sum(generate_array([&](int i) { return left[i] * right[i]; }));
}

/// Loads through the read-only cache, which lets the compiler reorder loads. The calling kernel
/// must not write to `address`.
template <class T>
SKELBENCH_HOST_DEVICE T load_read_only(const T* address) {
#ifdef __CUDA_ARCH__
  return __ldg(address);
#else
  return *address;
#endif
}

/// Propagates NaN.
SKELBENCH_HOST_DEVICE inline float relu(float value) { return value < 0 ? 0 : value; }

SKELBENCH_HOST_DEVICE inline bool is_in_range(int frame, int frames) {
  return static_cast<unsigned>(frame) < static_cast<unsigned>(frames);
}

/// The position of the first element of a thread's current FrameTile.
struct ThreadCoordinate {
  /// Returns this coordinate at joint (joint + direction · channel) mod joints. `direction` is -1,
  /// 0 or +1.
  SKELBENCH_HOST_DEVICE ThreadCoordinate shift_joint(int direction) const {
    ThreadCoordinate shifted = *this;
    shifted.joint += direction * joint_offset;
    shifted.joint += shifted.joint < 0 ? joints : shifted.joint >= joints ? -joints : 0;
    return shifted;
  }
  SKELBENCH_HOST_DEVICE int get_column() const { return joint * channels + channel; }

  int sequence, frame, joint, channel;
  /// The same for every feature map of a kernel.
  int joints, channels;
  /// channel % joints
  int joint_offset;
};

/// [sequences, frames, joints, channels]. Out-of-range frames read as zeros, as does a null view.
template <class T>
struct FeatureMapView {
  template <int Size>
  SKELBENCH_HOST_DEVICE auto gather(ThreadCoordinate coordinate,
                                    const RegisterArray<int, Size>& frame_indices) const {
    const auto indices =
        generate_array<Size>([&](int i) { return get_index(coordinate, frame_indices[i]); });
    const auto stored = generate_array<Size>([&](int i) {
      return is_in_range(frame_indices[i], frames) ? load_read_only(data + indices[i]) : T{};
    });
    return generate_array<Size>([&](int i) { return static_cast<float>(stored[i]); });
  }

  SKELBENCH_HOST_DEVICE FrameTile operator[](ThreadCoordinate coordinate) const {
    return gather(coordinate, generate_array([&](int i) { return coordinate.frame + i; }));
  }

  /// Stores make(i) for each frame of the tile. Returns the values rounded to T (0 if out of
  /// range), so that batch norm statistics match the stored tensor.
  template <class Make>
  SKELBENCH_HOST_DEVICE FrameTile store(ThreadCoordinate coordinate, const Make& make) const {
    return generate_array([&](int i) {
      const auto rounded = static_cast<T>(make(i));
      const bool is_valid = is_in_range(coordinate.frame + i, frames);
      if (is_valid) data[get_index(coordinate, coordinate.frame + i)] = rounded;
      return is_valid ? static_cast<float>(rounded) : 0;
    });
  }

  /// 32-bit, because 64-bit address arithmetic would dominate the kernels' instruction count.
  SKELBENCH_HOST_DEVICE uint32_t get_index(ThreadCoordinate coordinate, int frame) const {
    return coordinate.sequence * (frames * columns) + coordinate.get_column() + frame * columns;
  }

  T* data;
  int frames;
  /// joints × channels
  uint32_t columns;
};

struct BatchNormView {
  struct Coefficients {
    SKELBENCH_HOST_DEVICE float forward(float x) const { return scale * x + shift; }
    SKELBENCH_HOST_DEVICE float backward(float x, float dy) const {
      return scale * dy + slope * x + offset;
    }
    float scale = 1, shift = 0, slope = 0, offset = 0;
  };

  /// Returns the identity if `features` is null.
  SKELBENCH_HOST_DEVICE Coefficients operator[](ThreadCoordinate coordinate) const {
    if (features == nullptr) return {};
    const BatchNormFeature& feature =
        features[is_per_joint ? coordinate.get_column() : coordinate.channel];
    return {load_read_only(&feature.scale), load_read_only(&feature.shift),
            load_read_only(&feature.slope), load_read_only(&feature.offset)};
  }

  BatchNormFeature* features;
  bool is_per_joint;
};

/// y[t, c] = x[stride·t + offset[c], c], interpolated, with zeros outside the clip.
struct FrameShift {
  struct Position {
    int integer_part;
    float fraction;
  };
  struct Gradients {
    FrameTile input_gradient, offset_derivative;
  };

  SKELBENCH_HOST_DEVICE Position get_position(ThreadCoordinate coordinate) const {
    const float exact = load_read_only(offsets + coordinate.channel) + (stride == 1 ? 0.0F : 0.5F),
                integer_part = floorf(exact), limit = static_cast<float>(frames + 1);
    return {static_cast<int>(fminf(fmaxf(integer_part, -limit), limit)), exact - integer_part};
  }

  /// Returns the tile of y at `coordinate`, where x = transform(source), applied elementwise.
  template <class T, class Transform>
  SKELBENCH_HOST_DEVICE FrameTile forward(ThreadCoordinate coordinate,
                                          const FeatureMapView<T>& source,
                                          const Transform& transform) const {
    const Position position = get_position(coordinate);
    const auto load_window = [&](int extra_offset) {
      const FrameIndices window = generate_array<kWindowFrames>([&](int i) {
        return stride * (coordinate.frame + i) + position.integer_part + extra_offset;
      });
      const auto values = source.gather(coordinate, window);
      return generate_array<kWindowFrames>([&](int i) {
        const float transformed = transform(values[i]);
        return is_in_range(window[i], frames) ? transformed : 0;
      });
    };
    const auto lower = load_window(0);
    const auto interpolate = [&](const auto& upper, int upper_start) {
      return generate_array([&](int i) {
        return (1 - position.fraction) * lower[i] + position.fraction * upper[upper_start + i];
      });
    };
    return stride == 1 ? interpolate(lower, 1) : interpolate(load_window(1), 0);
  }

  /// Returns the gradient of the tile of x at `coordinate`, and the factor whose dot product with x
  /// is the offset gradient. dy(window) must return the gradient of y at the frames in `window`.
  template <class Source>
  SKELBENCH_HOST_DEVICE Gradients backward(ThreadCoordinate coordinate, const Source& dy) const {
    const Position position = get_position(coordinate);
    const int log2_stride = stride - 1;  // also serves as a bit mask
    const FrameIndices window = generate_array<kWindowFrames>([&](int i) {
      const int start = coordinate.frame + i - position.integer_part - 1;
      return is_in_range(start, frames) && (start & log2_stride) == 0 ? start >> log2_stride : -1;
    });
    const auto values = dy(window);
    const auto window_gradients =
        generate_array<kWindowFrames>([&](int i) { return window[i] < 0 ? 0 : values[i]; });
    return {generate_array([&](int i) {
              return position.fraction * window_gradients[i] +
                     (1 - position.fraction) * window_gradients[i + 1];
            }),
            generate_array([&](int i) {
              return is_in_range(coordinate.frame + i, frames)
                         ? window_gradients[i] - window_gradients[i + 1]
                         : 0;
            })};
  }

  const float* offsets;
  /// `frames` is the frame count of x. `stride` is 1 or 2.
  int frames, stride;
};

}  // namespace skelbench::nn::cuda
