// What every primitive shares: shared memory, the lanes of a warp, and sums across them.
extern __shared__ __align__(16) char shared_memory[];

template <class T, u32 OFFSET> INLINE T* shared() { return reinterpret_cast<T*>(shared_memory + OFFSET); }

constexpr u32 WARPS = BLOCK / 32;
constexpr u32 ALL_LANES = ~0u;

INLINE u32 lane() { return threadIdx.x % 32; }
INLINE u32 lanes_below() { return (1u << lane()) - 1; }

// The whole warp must call these. The shuffle shows the assembler that a warp's lanes stay together, which spares it a
// second copy of every loop that shuffles, and a register in each lane for every size.
INLINE u32 uniform_warp() { return __shfl_sync(ALL_LANES, threadIdx.x / 32, 0); }
INLINE u32 warp() { return SPREAD > 1 ? uniform_warp() : threadIdx.x / 32; }

// A team is SPREAD adjacent lanes that multiply the same entries, each member by its own WIDTH vectors. With one
// vector, a team is one lane.
constexpr u32 BLOCK_TEAMS = BLOCK / SPREAD;

INLINE u32 member() { return threadIdx.x % SPREAD; }
INLINE u32 team() { return lane() / SPREAD; }
INLINE u32 team_in_block() { return threadIdx.x / SPREAD; }

// Where this member's part of an item is, in an array that has each item once for every member.
template <class Index> INLINE Index own(Index item) { return item * SPREAD + member(); }

// When a warp is cut into groups of TEAMS: the first lane of this group that has this lane's vectors, and the mask of all.
template <int TEAMS> INLINE u32 first_of_group() { return own(team() / TEAMS * TEAMS); }

template <int TEAMS> INLINE u32 group() {
  constexpr u32 FIRST_MEMBERS = ALL_LANES / (ALL_LANES >> (32 - SPREAD));
  return (ALL_LANES >> (32 - TEAMS * SPREAD) & FIRST_MEMBERS) << first_of_group<TEAMS>();
}

// For each of a lane's vectors: the x under one cell, or the sums of its rows. Without `dense`, a cell has one row.
struct alignas(LOAD * sizeof(Scalar)) Vec {
  static constexpr int SCALARS = CELL * WIDTH, PARTS = sizeof(Scalar) / sizeof(Real), WORDS = SCALARS * PARTS;
  Scalar scalars[SCALARS];

  INLINE Scalar& at(int row, int vector) { return scalars[row * WIDTH + vector]; }
  INLINE Real& word(int w) { return word_of(scalars[w / PARTS], w % PARTS); }

  INLINE void operator+=(const Vec& b) {
#pragma unroll
    for (int i = 0; i < SCALARS; i++) scalars[i] += b.scalars[i];
  }

  // Adds the product of the value at one place of a cell, counted row by row.
  INLINE void add_product(int place, Scalar value, Vec& x) {
#pragma unroll
    for (int v = 0; v < WIDTH; v++) at(place / CELL, v) += value * x.at(place % CELL, v);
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

// Gives each of TEAMS adjacent teams their total. All lanes of `mask` must call it.
template <int TEAMS> INLINE Vec total(Vec sum, u32 mask) {
#pragma unroll
  for (int gap = TEAMS * SPREAD / 2; gap >= SPREAD; gap /= 2) sum += sum.map([=](Real r) { return __shfl_xor_sync(mask, r, gap); });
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
