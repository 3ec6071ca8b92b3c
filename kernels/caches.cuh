// What the matrix and y leave in the caches, as the schedule says.

// Like `streamed`, but for KEEP percent of the addresses. Those stay in L2 until the next product.
#if __CUDA_ARCH__ >= 800
INLINE u64 keeping() {
  u64 policy;
  asm("createpolicy.fractional.L2::evict_normal.L2::evict_first.b64 %0, %1;" : "=l"(policy) : "f"(KEEP / 100.f));
  return policy;
}

#define PARTLY_KEPT(T, Register, constraint, type)                                      \
  INLINE T partly_kept(const T* at) {                                                   \
    Register item;                                                                      \
    asm("ld.global.nc.L1::no_allocate.L2::cache_hint." type " %0, [%1], %2;"            \
        : constraint(item) : "l"(at), "l"(keeping()));                                  \
    return item;                                                                        \
  }
PARTLY_KEPT(signed char, int, "=r", "s8")
PARTLY_KEPT(short, int, "=r", "s16")
PARTLY_KEPT(u8, u32, "=r", "u8")
PARTLY_KEPT(u16, u32, "=r", "u16")
PARTLY_KEPT(u32, u32, "=r", "u32")
PARTLY_KEPT(u64, u64, "=l", "u64")
PARTLY_KEPT(float, float, "=f", "f32")
PARTLY_KEPT(double, double, "=d", "f64")

INLINE double2 partly_kept(const double2* at) {
  double2 item;
  asm("ld.global.nc.L1::no_allocate.L2::cache_hint.v2.f64 {%0, %1}, [%2], %3;"
      : "=d"(item.x), "=d"(item.y) : "l"(at), "l"(keeping()));
  return item;
}
#else
template <class T> INLINE T partly_kept(const T* at) { return streamed(at); }
#endif

// A load of what a product reads once.
template <class T> INLINE T read_once(const T* at) {
  if constexpr (KEEP > 0) return partly_kept(at);
  else return STREAM ? streamed(at) : cached(at);
}

// Both parts in one load. Two would each ask for all of the warp's sectors.
INLINE Complex<float> read_once(const Complex<float>* at) {
  u64 both = read_once(reinterpret_cast<const u64*>(at));
  return {real_of(u32(both)), real_of(u32(both >> 32))};
}

INLINE Complex<double> read_once(const Complex<double>* at) {
  double2 both = read_once(reinterpret_cast<const double2*>(at));
  return {both.x, both.y};
}

INLINE void store_y(YRun& y, YRun result) {
  if constexpr (!STREAM_Y) {
    y = result;
  } else if constexpr (Y_LOAD > 1) {
    __stcs(reinterpret_cast<WideRun*>(&y), *reinterpret_cast<WideRun*>(&result));
  } else {
#pragma unroll
    for (int w = 0; w < Vec::PARTS; w++) __stcs(&word_of(y.at[0], w), word_of(result.at[0], w));
  }
}
