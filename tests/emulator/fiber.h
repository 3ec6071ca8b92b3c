// Switches between stacks. ucontext would make a system call for every switch.
#pragma once
#include <algorithm>

// Saves the callee's registers and the stack pointer in `from`, and goes on where `to` stopped.
extern "C" void switch_fiber(void** from, void* to);

#if defined(__x86_64__)
asm(R"(.text
switch_fiber:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret)");
constexpr int FRAME_WORDS = 8, RETURN_WORD = 6;
#elif defined(__aarch64__)
asm(R"(.text
switch_fiber:
  stp x29, x30, [sp, -160]!
  stp x19, x20, [sp, 16]; stp x21, x22, [sp, 32]; stp x23, x24, [sp, 48]; stp x25, x26, [sp, 64]; stp x27, x28, [sp, 80]
  stp d8, d9, [sp, 96]; stp d10, d11, [sp, 112]; stp d12, d13, [sp, 128]; stp d14, d15, [sp, 144]
  mov x2, sp; str x2, [x0]
  mov sp, x1
  ldp x19, x20, [sp, 16]; ldp x21, x22, [sp, 32]; ldp x23, x24, [sp, 48]; ldp x25, x26, [sp, 64]; ldp x27, x28, [sp, 80]
  ldp d8, d9, [sp, 96]; ldp d10, d11, [sp, 112]; ldp d12, d13, [sp, 128]; ldp d14, d15, [sp, 144]
  ldp x29, x30, [sp], 160
  ret)");
constexpr int FRAME_WORDS = 20, RETURN_WORD = 1;
#else
#error "the emulator switches stacks on x86-64 and AArch64 only"
#endif

// A fiber that starts in `entry`, which must never return.
inline void* new_fiber(char* stack_top, void (*entry)()) {
  void** frame = (void**)stack_top - FRAME_WORDS;
  std::fill_n(frame, FRAME_WORDS, nullptr);
  frame[RETURN_WORD] = (void*)entry;
  return frame;
}
