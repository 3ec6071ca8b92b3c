// As much of CUDA C++ as the kernels use, for a host compiler.
#pragma once
#include "runtime.h"

#define __device__
#define __global__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// `extern __shared__ char shared_memory[];` comes to declare a pointer to the running block's memory.
#define __shared__ "C"
#define shared_memory (*emulator_shared)

namespace emulator {

template <class T> struct Same { using Type = T; };

template <class To, class From> To bits(From from) {
  To to = 0;
  __builtin_memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

inline int lane() { return threadIdx.x % 32; }

template <class T> T shuffle(unsigned mask, T value, int source) {
  return bits<T>(meet_warp(Collective::Shuffle, mask, bits<unsigned long long>(value), source));
}

template <class T, class Update> __attribute__((no_sanitize_address)) T atomic(T* address, Update update) {
  yield();
  check_atomic(address, sizeof(T));
  T old = *address;
  *address = update(old);
  return old;
}

// A field of `Arguments` as a kernel's parameter: a pointer is cast, and a scalar is read.
template <class T> struct Parameter {
  static T from(const void* field) { return *(const T*)field; }
};
template <class T> struct Parameter<T*> {
  static T* from(const void* field) { return (T*)field; }
};

template <class... Parameters, class... Fields> void call(void (*kernel)(Parameters...), Fields... fields) {
  kernel(Parameter<Parameters>::from(fields)...);
}

}  // namespace emulator

struct alignas(16) double2 {
  double x, y;
};
struct alignas(8) float2 {
  float x, y;
};
struct alignas(16) float4 {
  float x, y, z, w;
};

template <class T> T __ldg(const T* address) { return emulator::check_global(address, true), *address; }
template <class T> T __ldcg(const T* address) { return emulator::check_global(address, false), *address; }
template <class T> T __ldcs(const T* address) { return __ldcg(address); }
template <class T> void __stcs(T* address, typename emulator::Same<T>::Type value) {
  emulator::check_global(address, false);
  *address = value;
}

template <class T> T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
  return emulator::shuffle(mask, value, (emulator::lane() & -width) | (source & (width - 1)));
}
template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned gap, int width = 32) {
  unsigned lane = emulator::lane();
  return emulator::shuffle(mask, value, lane % width >= gap ? lane - gap : lane);
}
template <class T> T __shfl_xor_sync(unsigned mask, T value, int flip, int width = 32) {
  int lane = emulator::lane();
  return emulator::shuffle(mask, value, (lane ^ flip) / width <= lane / width ? lane ^ flip : lane);
}
inline unsigned __ballot_sync(unsigned mask, int vote) {
  return emulator::meet_warp(emulator::Collective::Ballot, mask, vote != 0, 0);
}
inline void __syncwarp(unsigned mask = ~0u) { emulator::meet_warp(emulator::Collective::Barrier, mask, 0, 0); }
inline void __syncthreads() { emulator::meet_block(); }
inline void __threadfence() { emulator::yield(); }

template <class T> T atomicAdd(T* address, typename emulator::Same<T>::Type value) {
  return emulator::atomic(address, [=](T old) { return old + value; });
}
template <class T> T atomicInc(T* address, typename emulator::Same<T>::Type most) {
  return emulator::atomic(address, [=](T old) { return old >= most ? 0 : old + 1; });
}
template <class T> T atomicExch(T* address, typename emulator::Same<T>::Type value) {
  return emulator::atomic(address, [=](T) { return value; });
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return ((unsigned long long)high << 32 | low) >> shift % 32;
}
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __clz(int bits) { return bits ? __builtin_clz(bits) : 32; }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
template <class A, class B> auto min(A a, B b) -> decltype(a + b) { return a < b ? a : b; }
template <class A, class B> auto max(A a, B b) -> decltype(a + b) { return a < b ? b : a; }

inline long long __double_as_longlong(double value) { return emulator::bits<long long>(value); }
inline double __longlong_as_double(long long value) { return emulator::bits<double>(value); }
inline unsigned __float_as_uint(float value) { return emulator::bits<unsigned>(value); }
inline float __uint_as_float(unsigned value) { return emulator::bits<float>(value); }

// On a GPU, stored.cuh has these in PTX.
namespace emulator {

// A half-precision number by its bits, with no sign. Those of infinity give the power of two after the largest number.
inline double half_size(unsigned bits) {
  return bits < 1024 ? __builtin_ldexp(bits, -24) : __builtin_ldexp(1024 + bits % 1024, int(bits / 1024) - 25);
}

}  // namespace emulator

inline float float_of_half(unsigned short half) {
  unsigned bits = half & 0x7fff;
  float size = bits < 0x7c00 ? emulator::half_size(bits) : bits == 0x7c00 ? __builtin_inff() : __builtin_nanf("");
  return half >> 15 ? -size : size;
}

inline unsigned short half_of_float(float single) {
  if (single != single) return 0x7fff;
  double size = __builtin_fabs(single);
  unsigned bits = 0;
  for (unsigned step = 1 << 14; step > 0; step /= 2)
    if (bits + step < 0x7c00 && emulator::half_size(bits + step) <= size) bits += step;
  double tie = (emulator::half_size(bits) + emulator::half_size(bits + 1)) / 2;
  if (size > tie || (size == tie && bits % 2 == 1)) bits++;
  return bits | (__float_as_uint(single) >> 16 & 0x8000);
}
