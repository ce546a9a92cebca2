#pragma once

#include <boost/random/normal_distribution.hpp>
#include <boost/random/uniform_01.hpp>
#include <numeric>
#include <vector>

#include "base/hash.hpp"

namespace skelbench {

/// A random number generator. It uses Boost's distributions because, unlike the standard library's,
/// they produce the same values on every platform.
class Random {
 public:
  explicit Random(Seed seed) : engine_(seed.make_engine()) {}

  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * boost::random::uniform_01<double>()(engine_);
  }
  double normal() { return boost::random::normal_distribution<double>()(engine_); }

  /// Returns the indices from 0 to `count` - 1, in a Fisher-Yates shuffle.
  std::vector<int64_t> permutation(size_t count) {
    std::vector<int64_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    for (size_t size = count; size > 1; --size) std::swap(order[size - 1], order[engine_() % size]);
    return order;
  }

 private:
  boost::random::splitmix64 engine_;
};

}  // namespace skelbench
