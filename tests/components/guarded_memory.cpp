#include "guarded_memory.hpp"

#include <c10/core/CPUAllocator.h>
#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <cstring>
#include <mutex>
#include <unordered_map>
#include <utility>

namespace skelbench {
namespace {

constexpr size_t kGuardSize = size_t{2} * HWY_ALIGNMENT;
/// Repeated, this byte is a NaN in every floating-point type.
constexpr int kGuardByte = 0xFF;

struct GuardedAllocator : c10::Allocator {
  /// Returns the singleton. It is never destroyed, because thread-local workspaces are freed during
  /// exit.
  static GuardedAllocator& get_instance() {
    static auto& instance = *new GuardedAllocator;
    return instance;
  }

  char* allocate_bytes(size_t size) {
    auto* const block =
        static_cast<char*>(::operator new(size + 2 * kGuardSize, std::align_val_t{kGuardSize}));
    std::memset(block, kGuardByte, size + 2 * kGuardSize);
    const std::scoped_lock lock(mutex);
    return sizes.emplace(block + kGuardSize, size).first->first;
  }

  static void free_bytes(void* pointer) {
    if (pointer == nullptr) return;
    GuardedAllocator& self = get_instance();
    auto* const data = static_cast<char*>(pointer);
    const std::scoped_lock lock(self.mutex);
    self.check_guards(data, self.sizes.extract(data).mapped());
    ::operator delete(data - kGuardSize, std::align_val_t{kGuardSize});
  }

  /// Increments `overwritten_count` if a guard around `data` was overwritten. Restores the guards,
  /// so that each fault counts once.
  void check_guards(char* data, size_t size) {
    bool is_overwritten = false;
    for (char* guard : {data - kGuardSize, data + size}) {
      is_overwritten |=
          std::count(guard, guard + kGuardSize, static_cast<char>(kGuardByte)) != kGuardSize;
      std::memset(guard, kGuardByte, kGuardSize);
    }
    if (is_overwritten) ++overwritten_count;
  }

  c10::DataPtr allocate(size_t size) override {
    void* const data = allocate_bytes(size);
    return {data, data, free_bytes, c10::Device(c10::kCPU)};
  }
  c10::DeleterFnPtr raw_deleter() const override { return free_bytes; }
  void copy_data(void* destination, const void* source, size_t size) const override {
    default_copy_data(destination, source, size);
  }

  std::mutex mutex;
  std::unordered_map<char*, size_t> sizes;
  int overwritten_count = 0;
};

}  // namespace

GuardedMemory::GuardedMemory() : previous_allocator_(c10::GetCPUAllocator()) {
  c10::SetCPUAllocator(&GuardedAllocator::get_instance(), /*priority=*/1);
}

GuardedMemory::~GuardedMemory() { c10::SetCPUAllocator(previous_allocator_, /*priority=*/1); }

int GuardedMemory::count_overwritten_buffers() {
  GuardedAllocator& allocator = GuardedAllocator::get_instance();
  const std::scoped_lock lock(allocator.mutex);
  for (const auto& [data, size] : allocator.sizes) allocator.check_guards(data, size);
  return std::exchange(allocator.overwritten_count, 0);
}

}  // namespace skelbench

// These replace the functions of Highway's shared library, from which the kernels allocate.
namespace hwy {

void* AllocateAlignedBytes(size_t size, AllocPtr /*allocate*/, void* /*context*/) {
  return skelbench::GuardedAllocator::get_instance().allocate_bytes(size);
}

void FreeAlignedBytes(const void* pointer, FreePtr /*free*/, void* /*context*/) {
  skelbench::GuardedAllocator::free_bytes(const_cast<void*>(pointer));
}

}  // namespace hwy
