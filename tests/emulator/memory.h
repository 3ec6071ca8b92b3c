// Checks every load and store of a kernel: its bounds, its alignment and, in shared memory, races.
// With -fsanitize=kernel-address, g++ calls the hooks at the end of this file and links no runtime of its own.
#pragma once
#include "scheduler.h"

namespace emulator {

struct Region {
  const char* name;
  const char* start;
  unsigned long bytes;
  bool writable;

  bool holds(const char* address, unsigned long size) const {
    return address >= start && address + size <= start + bytes;
  }
};

// Global memory: each array of the layout, scratch, x and y.
std::vector<Region> regions;

Region shared_region() { return {"shared memory", (char*)block->shared.data(), block->launch.shared_bytes, true}; }

[[noreturn]] void fail_outside(const char* address) {
  Region nearest = shared_region();
  auto gap = [&](const Region& r) { return std::max(r.start - address, address - (r.start + r.bytes)); };
  for (const Region& region : regions)
    if (gap(region) < gap(nearest)) nearest = region;
  fail("out of bounds: byte " + std::to_string(address - nearest.start) + " of " + nearest.name + ", which has " +
       std::to_string(nearest.bytes));
}

const Region& global_region(const char* address, unsigned long size) {
  for (const Region& region : regions)
    if (region.holds(address, size)) return region;
  fail_outside(address);
}

// Two threads race if no barrier stands between their accesses, unless both read or both are atomic.
void check_race(unsigned long byte, Access access) {
  Touch now{threadIdx.x, block->barriers, this_warp().barriers};
  for (Access earlier : {Access::Read, Access::Write, Access::Atomic}) {
    const Touch& then = block->touches[int(earlier)][byte];
    bool harmless = then.thread == now.thread || (earlier == access && access != Access::Write);
    bool ordered = then.block_barriers != now.block_barriers ||
                   (then.thread / 32 == now.thread / 32 && then.warp_barriers != now.warp_barriers);
    if (!harmless && !ordered)
      fail("race with thread " + std::to_string(then.thread) + " on byte " + std::to_string(byte) + " of shared memory");
  }
  block->touches[int(access)][byte] = now;
}

inline void check(const char* address, unsigned long size, unsigned long alignment, Access access) {
  if (is_in_image(address)) return;
  if (Region shared = shared_region(); shared.holds(address, size)) {
    for (unsigned long i = 0; i < size; ++i) check_race(address - shared.start + i, access);
  } else if (const Region& region = global_region(address, size); access != Access::Read && !region.writable) {
    fail(std::string("a write to ") + region.name);
  }
  if ((unsigned long)address % alignment) fail("a misaligned access of " + std::to_string(size) + " bytes");
}

void check_atomic(const void* address, unsigned long bytes) { check((const char*)address, bytes, bytes, Access::Atomic); }

void check_global(const void* address, bool constant) {
  if (constant && is_in_image(address)) return;
  const Region& region = global_region((const char*)address, 1);
  if (constant && region.writable) fail(std::string("__ldg reads ") + region.name + ", which kernels write");
}

#define HOOKS(NAME, SIZE, ALIGNMENT, ...)                                                                            \
  extern "C" void __asan_load##NAME##_noabort(char* at, ##__VA_ARGS__) { check(at, SIZE, ALIGNMENT, Access::Read); } \
  extern "C" void __asan_store##NAME##_noabort(char* at, ##__VA_ARGS__) { check(at, SIZE, ALIGNMENT, Access::Write); }
HOOKS(1, 1, 1)
HOOKS(2, 2, 2)
HOOKS(4, 4, 4)
HOOKS(8, 8, 8)
HOOKS(16, 16, 8)
HOOKS(N, size, 1, unsigned long size)
extern "C" void __asan_handle_no_return() {}

}  // namespace emulator
