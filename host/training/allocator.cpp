#include "training/allocator.hpp"

#include <c10/core/CPUAllocator.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace skelbench {
namespace {

constexpr size_t kMinArenaBlockBytes = size_t{256} << 10;  // smaller blocks come from malloc
constexpr size_t kAlignment = 64;

/// A first-fit allocator over one reserved address range. Only pages that have been touched are
/// resident.
class Arena final : public c10::Allocator {
 public:
  /// Never destroyed, since tensors may be freed during exit.
  static Arena& get_instance() {
    static auto& arena = *new Arena;
    return arena;
  }

  c10::DataPtr allocate(size_t size) override {
    size = (size + kAlignment - 1) / kAlignment * kAlignment;
    void* data = size >= kMinArenaBlockBytes ? allocate_block(size) : nullptr;
    if (data == nullptr && size > 0) data = std::aligned_alloc(kAlignment, size);
    if (data == nullptr && size > 0) {
      throw std::runtime_error(
          "out of memory; lower train.batch, data.frames or the encoder's width");
    }
    return {data, data, free_block, c10::Device(c10::kCPU)};
  }

  c10::DeleterFnPtr raw_deleter() const override { return free_block; }

  void copy_data(void* destination, const void* source, size_t count) const override {
    default_copy_data(destination, source, count);
  }

 private:
  Arena() {
    const size_t size = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
    void* range = ::mmap(nullptr, size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (range == MAP_FAILED) return;  // as under `ulimit -v`; malloc then serves everything
    ::madvise(range, size, MADV_HUGEPAGE);
    begin_ = static_cast<char*>(range);
    end_ = begin_ + size;
  }

  void* allocate_block(size_t size) {
    // Padding keeps adjacent blocks of equal size from mapping to the same cache sets. It is
    // proportional to `size`, so that two blocks still fit in the gap left by one of twice the
    // size.
    size += size / (509 * kAlignment) * kAlignment;
    const std::scoped_lock lock(mutex_);
    char* gap = begin_;
    for (const auto& [start, end] : blocks_) {
      if (static_cast<size_t>(start - gap) >= size) break;
      gap = end;
    }
    if (static_cast<size_t>(end_ - gap) < size) return nullptr;
    blocks_.emplace(gap, gap + size);
    return gap;
  }

  static void free_block(void* data) {
    Arena& self = get_instance();
    if (data < self.begin_ || data >= self.end_) {
      std::free(data);
      return;
    }
    const std::scoped_lock lock(self.mutex_);
    self.blocks_.erase(static_cast<char*>(data));
  }

  char *begin_ = nullptr, *end_ = nullptr;
  std::mutex mutex_;
  /// Maps the start of each allocated block to its end.
  std::map<char*, char*> blocks_;
};

}  // namespace

void install_caching_allocator() {
#ifndef __SANITIZE_ADDRESS__  // ASan must track each block itself
  c10::SetCPUAllocator(&Arena::get_instance(), /*priority=*/1);
  ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 64 << 20);
#endif
}

}  // namespace skelbench
