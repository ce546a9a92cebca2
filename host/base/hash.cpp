#include "base/hash.hpp"

#include <fmt/format.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace skelbench {

std::string compute_digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

Seed Seed::operator[](std::string_view name) const {
  return Seed(XXH3_64bits_withSeed(name.data(), name.size(), value_));
}

}  // namespace skelbench
