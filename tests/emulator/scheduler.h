// Runs each CUDA thread on a fiber. A few blocks are resident at once, and their warps take turns in a seeded order.
#pragma once
#include <unistd.h>
#include <execinfo.h>

#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "fiber.h"
#include "runtime.h"

emulator::Index threadIdx, blockIdx, blockDim, gridDim;
char (*emulator_shared)[];

namespace emulator {

constexpr unsigned RESIDENT_BLOCKS = 3, MAX_THREADS = 1024, STACK_BYTES = (128 << 10) + 320;
constexpr unsigned long long GARBAGE = 0x7ff7a5a57fb5a5a5;  // NaN as a double and as two floats

struct Launch { unsigned long kernel, grid, block, shared_bytes; };

struct Lane {
  void* fiber;
  Collective waits_in;
  unsigned mask, source;
  unsigned long long value, result;
};

struct Warp {
  Lane lanes[32];
  unsigned alive, in_collective, in_barrier;  // masks of lanes
  unsigned barriers;                          // how often it has passed __syncwarp

  unsigned runnable() const { return alive & ~in_collective & ~in_barrier; }
};

// The last access of one kind to one byte of shared memory, and the barriers that its thread had passed.
struct Touch { unsigned thread, block_barriers, warp_barriers; };

struct Block {
  Launch launch;
  unsigned index;
  unsigned alive = 0, in_barrier, barriers;  // counts
  std::vector<Warp> warps;
  std::vector<unsigned long long> shared;
  std::vector<Touch> touches[3];
};

alignas(16) char stacks[RESIDENT_BLOCKS][MAX_THREADS][STACK_BYTES];
Block resident[RESIDENT_BLOCKS];
Block* block;  // the running one
void* scheduler;
Arguments arguments;
std::minstd_rand order;

// Prints the cause, then the addresses of the calls that led to it.
[[noreturn]] void fail(const std::string& cause) {
  std::fprintf(stderr, "%s (block %u, thread %u)\n", cause.c_str(), blockIdx.x, threadIdx.x);
  void* calls[16];
  for (int i = 1, count = backtrace(calls, 16); i < count; ++i) std::printf("%p\n", (char*)calls[i] - 1);
  std::fflush(stdout);
  _exit(1);
}

Warp& this_warp() { return block->warps[threadIdx.x / 32]; }
Lane& this_lane() { return this_warp().lanes[threadIdx.x % 32]; }

template <class Visit> void for_lanes(unsigned mask, Visit visit) {
  for (; mask; mask &= mask - 1) visit(__builtin_ctz(mask));
}

void yield() { switch_fiber(&this_lane().fiber, scheduler); }

// Ends the collective that `one` waits in, if all its living lanes have come.
void release_collective(Warp& warp, const Lane& one) {
  unsigned members = one.mask & warp.alive, votes = 0;
  if (members & ~warp.in_collective) return;
  bool together = true;
  for_lanes(members, [&](int i) {
    together &= warp.lanes[i].mask == one.mask && warp.lanes[i].waits_in == one.waits_in;
    votes |= unsigned(warp.lanes[i].value != 0) << i;
  });
  if (!together) return;
  for_lanes(members, [&](int i) {
    unsigned source = warp.lanes[i].source;
    auto shuffled = members >> source & 1 ? warp.lanes[source].value : GARBAGE;
    warp.lanes[i].result = one.waits_in == Collective::Ballot ? votes : shuffled;
  });
  warp.in_collective &= ~members;
  warp.barriers += one.waits_in == Collective::Barrier;
}

void release_barrier() {
  if (block->in_barrier < block->alive) return;
  for (Warp& warp : block->warps) warp.in_barrier = 0;
  block->in_barrier = 0;
  ++block->barriers;
}

unsigned long long meet_warp(Collective collective, unsigned mask, unsigned long long value, unsigned source) {
  unsigned own = 1u << threadIdx.x % 32;
  if (!(mask & own)) fail("a lane is not in its own mask");
  Lane& lane = this_lane() = {nullptr, collective, mask, source, value, 0};
  this_warp().in_collective |= own;
  release_collective(this_warp(), lane);
  yield();
  return lane.result;
}

void meet_block() {
  this_warp().in_barrier |= 1u << threadIdx.x % 32;
  ++block->in_barrier;
  release_barrier();
  yield();
}

void run_thread() {
  kernels[block->launch.kernel](arguments);
  Warp& warp = this_warp();
  warp.alive &= ~(1u << threadIdx.x % 32);
  --block->alive;
  for_lanes(warp.in_collective, [&](int i) { release_collective(warp, warp.lanes[i]); });
  release_barrier();
  yield();
}

void start_block(unsigned place, const Launch& launch, unsigned index) {
  if (launch.block % 32 || launch.block > MAX_THREADS) fail("a block is not 1 to 32 whole warps");
  Block& fresh = resident[place] = {launch, index, unsigned(launch.block), 0, 1};
  fresh.warps.assign(launch.block / 32, Warp{{}, ~0u});
  fresh.shared.assign(launch.shared_bytes / 8 + 1, GARBAGE);
  for (auto& touches : fresh.touches) touches.resize(launch.shared_bytes);
  for (unsigned thread = 0; thread < launch.block; ++thread)
    fresh.warps[thread / 32].lanes[thread % 32].fiber = new_fiber(std::end(stacks[place][thread]), run_thread);
}

// Runs one warp of the block for a few rounds of its lanes.
void run_some(Block& chosen) {
  block = &chosen;
  blockIdx.x = chosen.index, blockDim.x = chosen.launch.block, gridDim.x = chosen.launch.grid;
  emulator_shared = (char (*)[])chosen.shared.data();
  unsigned count = chosen.warps.size(), number = order() % count;
  for (unsigned tried = 0; !chosen.warps[number].runnable(); number = (number + 1) % count)
    if (++tried == count) fail("deadlock: every thread of the block waits for another");
  Warp& warp = chosen.warps[number];
  for (unsigned rounds = 1u << order() % 6; rounds && warp.runnable(); --rounds)
    for (unsigned flip = order() % 32, i = 0; i < 32; ++i) {
      threadIdx.x = 32 * number + (i ^ flip);
      if (warp.runnable() >> (i ^ flip) & 1) switch_fiber(&scheduler, this_lane().fiber);
    }
}

// Runs launches that may overlap: all their blocks, in any order.
void run_stage(const std::vector<Launch>& launches) {
  std::vector<std::pair<const Launch*, unsigned>> waiting;
  for (const Launch& launch : launches) {
    if (!launch.grid) fail("a grid is empty");
    for (unsigned index = 0; index < launch.grid; ++index) waiting.push_back({&launch, index});
  }
  std::shuffle(waiting.begin(), waiting.end(), order);
  auto busy = [](const Block& block) { return block.alive > 0; };
  while (!waiting.empty() || std::any_of(std::begin(resident), std::end(resident), busy)) {
    unsigned place = order() % RESIDENT_BLOCKS;
    if (busy(resident[place])) {
      run_some(resident[place]);
    } else if (!waiting.empty()) {
      start_block(place, *waiting.back().first, waiting.back().second);
      waiting.pop_back();
    }
  }
}

}  // namespace emulator
