#pragma once

#include <boost/random/splitmix64.hpp>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace skelbench {

/// Returns the XXH3-128 hash in hexadecimal. It is not cryptographic.
std::string compute_digest(std::string_view bytes);

template <class T, size_t Extent>
std::string_view as_byte_view(std::span<T, Extent> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

/// A hierarchical random seed, such as Seed(0)["order"][epoch]. Each subscript derives an
/// independent seed, so a random stream does not depend on the order in which other streams are
/// used.
class Seed {
 public:
  Seed() = default;
  explicit Seed(uint64_t value) : value_(value) {}

  Seed operator[](std::string_view name) const;
  Seed operator[](uint64_t index) const { return (*this)[as_byte_view(std::span(&index, 1))]; }

  uint64_t value() const { return value_; }
  boost::random::splitmix64 make_engine() const { return boost::random::splitmix64(value_); }

 private:
  uint64_t value_ = 0;
};

}  // namespace skelbench
