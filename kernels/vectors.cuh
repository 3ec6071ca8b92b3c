// The arguments of a product, and where a lane finds its vectors in X and Y.
//
// Several vectors are cut into panels of SPREAD × WIDTH. Each panel has a grid and a scratch of its own, and so is a
// product by itself. A lane's vectors come in runs of LOAD, which one instruction loads, and the members of a team
// take adjacent runs.

struct Args {
  const char* data;
  char* scratch;
  const Scalar* x;
  Scalar* y;
  Scalar alpha, beta;
  // How many vectors there are from those that `x` and `y` point to.
  int vectors = 1;
  u32 x_leading = 1, y_leading = 1;
  // The block's number in its panel's grid.
  u32 block = blockIdx.x;
};

// The arguments as this lane sees them. The launch has GRID blocks for each panel. With PASSES the panels run one after
// another, so that the caches hold more rows of X; otherwise together, so that the matrix leaves memory once.
template <u32 GRID, u64 SCRATCH_BYTES, bool PASSES> INLINE Args in_panel(Args a) {
  u32 panels = gridDim.x / GRID, panel = PASSES ? blockIdx.x / GRID : blockIdx.x % panels;
  a.block = PASSES ? blockIdx.x % GRID : blockIdx.x / panels;
  a.scratch += panel * SCRATCH_BYTES;
  u32 first = panel * SPREAD * WIDTH + member() * LOAD;
  a.x += ROW_MAJOR ? first : u64(first) * a.x_leading;
  a.y += ROW_MAJOR ? first : u64(first) * a.y_leading;
  a.vectors -= int(first);
  return a;
}

// How far a lane's vector `v` is from its first.
INLINE int vector_offset(int v) { return v / LOAD * LOAD * SPREAD + v % LOAD; }

// The last panel may overhang X and Y. It never cuts a run.
INLINE bool has_vector(const Args& a, int v) { return (SPREAD == 1 && v == 0) || vector_offset(v) < a.vectors; }

// The number of X or Y in a row, for a lane's vector `v`. A stride in bytes lets one instruction find a row.
template <class T> INLINE T* number_at(T* first, u32 leading, u32 row, int v) {
  if constexpr (ROW_MAJOR) return (T*)((const char*)first + u64(row) * u32(leading * sizeof(T))) + vector_offset(v);
  else return first + row + u64(vector_offset(v)) * leading;
}

struct alignas(LOAD * sizeof(Scalar)) Run {
  Scalar at[LOAD];
};

// A type of so many bytes that CUDA's loads and stores take.
template <int BYTES> struct Wide {
  using Type = u32;
};
template <> struct Wide<8> {
  using Type = uint2;
};
template <> struct Wide<16> {
  using Type = uint4;
};
using RunBits = Wide<sizeof(Run)>::Type;

INLINE Run cached_run(const Scalar* first) {
  Run run;
  if constexpr (LOAD == 1) run.at[0] = cached(first);
  else *reinterpret_cast<RunBits*>(&run) = __ldg(reinterpret_cast<const RunBits*>(first));
  return run;
}
