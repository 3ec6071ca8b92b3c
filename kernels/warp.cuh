// What every primitive shares: the arguments, shared memory, and sums across the lanes of a warp.
struct Args {
  const char* data;
  char* scratch;
  const Scalar* x;
  Scalar* y;
  Scalar alpha, beta;
};

extern __shared__ __align__(16) char shared_memory[];

template <class T, u32 OFFSET> INLINE T* shared() { return reinterpret_cast<T*>(shared_memory + OFFSET); }

constexpr u32 WARPS = BLOCK / 32;
constexpr u32 ALL_LANES = ~0u;

INLINE u32 lane() { return threadIdx.x % 32; }
INLINE u32 warp() { return threadIdx.x / 32; }
INLINE u32 lanes_below() { return (1u << lane()) - 1; }

// The mask of this lane's group, when a warp is cut into groups of LANES.
template <int LANES> INLINE u32 group() { return ALL_LANES >> (32 - LANES) << (lane() / LANES * LANES); }

// The x under one cell, or the sums of its rows. Without `dense`, that is one scalar.
struct Vec {
  static constexpr int PARTS = sizeof(Scalar) / sizeof(Real), WORDS = CELL * PARTS;
  Scalar at[CELL];

  INLINE Real& word(int w) { return word_of(at[w / PARTS], w % PARTS); }

  INLINE void operator+=(const Vec& b) {
#pragma unroll
    for (int i = 0; i < CELL; i++) at[i] += b.at[i];
  }

  template <class F> INLINE Vec map(F f) const {
    Vec mapped = *this;
#pragma unroll
    for (int w = 0; w < WORDS; w++) mapped.word(w) = f(mapped.word(w));
    return mapped;
  }

  INLINE Vec from_lane(int source) const { return map([=](Real r) { return __shfl_sync(ALL_LANES, r, source); }); }
  INLINE Vec from_below(int gap) const { return map([=](Real r) { return __shfl_up_sync(ALL_LANES, r, gap); }); }
};

// Gives each of LANES adjacent lanes their total. All lanes of `mask` must call it.
template <int LANES> INLINE Vec total(Vec sum, u32 mask) {
#pragma unroll
  for (int gap = LANES / 2; gap > 0; gap /= 2) sum += sum.map([=](Real r) { return __shfl_xor_sync(mask, r, gap); });
  return sum;
}

// Adds to each lane the lanes from `first` up to it, of which there are at most REACH. The whole warp must call it.
template <int REACH> INLINE Vec scan(Vec sum, int first) {
#pragma unroll
  for (int gap = 1; gap < REACH; gap *= 2) {
    Vec lower = sum.from_below(gap);
    if (int(lane()) - gap >= first) sum += lower;
  }
  return sum;
}
