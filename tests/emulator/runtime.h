// What a program compiled for the host asks of the emulator. It includes nothing, so that programs compile quickly.
#pragma once

extern "C" char __executable_start[], _end[];

namespace emulator {

struct Index { unsigned x; };

struct Arguments {
  const char* data;
  char* scratch;
  const void* x;
  void* y;
  const void* alpha;
  const void* beta;
  const void* vectors;
  const void* x_leading;
  const void* y_leading;
  const void* sizes;
};

// Every kernel of the programs that were compiled together. They define it.
extern void (*const kernels[])(const Arguments&);

enum class Collective { Shuffle, Ballot, Barrier };
enum class Access { Read, Write, Atomic };

// Waits for the lanes of `mask`. A shuffle gives the value of lane `source`, a ballot the lanes whose value is not 0.
unsigned long long meet_warp(Collective, unsigned mask, unsigned long long value, unsigned source);
void meet_block();
// Lets other warps and blocks run.
void yield();

// The program's own image holds the fibers' stacks and the `__device__` constants.
inline bool is_in_image(const void* address) { return address >= __executable_start && address < _end; }

void check_atomic(const void* address, unsigned long bytes);
// `constant`: the kernel promised that nothing writes there.
void check_global(const void* address, bool constant);

}  // namespace emulator

extern emulator::Index threadIdx, blockIdx, blockDim, gridDim;
extern "C" char (*emulator_shared)[];
