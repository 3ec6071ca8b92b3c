// The arguments of a product, and where a lane finds its vectors in X and Y.
//
// Several vectors are cut into panels of SPREAD × WIDTH. Each panel has a grid and a scratch of its own, and so is a
// product by itself. A lane's vectors come in runs of LOAD, which one instruction loads, and the members of a team
// take adjacent runs. If a column-major X is TRANSPOSED, those are runs of a row-major copy of the panel, in scratch.

constexpr int PANEL = SPREAD * WIDTH, Y_LOAD = ROW_MAJOR ? LOAD : 1;

struct Sizes;
struct Header;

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
  // The matrix's own, not cells.
  u32 rows = 0, cols = 0;
  // Only a precompiled kernel has these: the matrix's sizes, and the header of the warp's slice.
  const Sizes* sizes = nullptr;
  const Header* header = nullptr;
};

// The arguments as this lane sees them. The launch has `grid` blocks for each panel. With PASSES the panels run one after
// another, so that the caches hold more rows of X; otherwise together, so that the matrix leaves memory once.
INLINE Args in_panel(Args a, u32 grid, u64 scratch_bytes) {
  u32 panels = gridDim.x / grid, panel = PASSES ? blockIdx.x / grid : blockIdx.x % panels;
  a.block = PASSES ? blockIdx.x % grid : blockIdx.x / panels;
  a.scratch += panel * scratch_bytes;
  u32 first = panel * PANEL + member() * LOAD;
  a.x += ROW_MAJOR ? first : u64(first) * a.x_leading;
  a.y += ROW_MAJOR ? first : u64(first) * a.y_leading;
  a.vectors -= int(first);
  return a;
}

// How far a lane's vector `v` is from its first.
INLINE int vector_offset(int v) { return v / LOAD * LOAD * SPREAD + v % LOAD; }

// The last panel may overhang X and Y. If they are row-major, it never cuts a run.
INLINE bool has_vector(const Args& a, int v) { return (SPREAD == 1 && v == 0) || vector_offset(v) < a.vectors; }

INLINE Scalar* y_at(const Args& a, u32 row, int v) {
  return ROW_MAJOR ? a.y + u64(row) * a.y_leading + vector_offset(v) : a.y + row + u64(vector_offset(v)) * a.y_leading;
}

INLINE Scalar* copy_at(const Args& a, u32 row, int v) {
  return reinterpret_cast<Scalar*>(a.scratch + COPY_AT) + member() * LOAD + u64(row) * PANEL + vector_offset(v);
}

// Row `row` + `more` of X. Past the last vector it gives the last run, whose sums are dropped: a load with no condition
// needs no branch. A stride in bytes lets one instruction find the row.
INLINE const Scalar* x_at(const Args& a, u32 row, u32 more, int v) {
  int vector = has_vector(a, v) ? vector_offset(v) : a.vectors - LOAD;
  if constexpr (TRANSPOSED) return copy_at(a, row + more, v);
  else if constexpr (ROW_MAJOR) return (const Scalar*)((const char*)(a.x + vector) + u64(row + more) * u32(a.x_leading * sizeof(Scalar)));
  else return a.x + vector * (long long)a.x_leading + row + more;
}

template <int COUNT> struct alignas(COUNT * sizeof(Scalar)) Run {
  Scalar at[COUNT];
};
using XRun = Run<LOAD>;
using YRun = Run<Y_LOAD>;

// The type that CUDA's loads and stores take for so many bytes of real numbers.
template <class T, int BYTES> struct Wide {
  using Type = T;
};
template <> struct Wide<float, 8> {
  using Type = float2;
};
template <> struct Wide<float, 16> {
  using Type = float4;
};
template <> struct Wide<double, 16> {
  using Type = double2;
};
using WideRun = Wide<Real, sizeof(XRun)>::Type;

// The copy is not constant, since a launch of the product writes it.
INLINE XRun load_run(const Scalar* first) {
  XRun run;
  if constexpr (TRANSPOSED) reinterpret_cast<WideRun&>(run) = *reinterpret_cast<const WideRun*>(first);
  else if constexpr (LOAD == 1) run.at[0] = cached(first);
  else reinterpret_cast<WideRun&>(run) = __ldg(reinterpret_cast<const WideRun*>(first));
  return run;
}

INLINE u32 team_in_grid(const Args& a) { return a.block * BLOCK_TEAMS + team_in_block(); }

// The launch before a product whose X is TRANSPOSED. A team copies one row.
INLINE void transpose_x(const Args& a) {
  u32 row = team_in_grid(a);
  if (row >= a.cols) return;
  XRun runs[WIDTH / LOAD] = {};
#pragma unroll
  for (int v = 0; v < WIDTH; v++)
    if (has_vector(a, v)) runs[v / LOAD].at[v % LOAD] = cached(a.x + row + u64(vector_offset(v)) * a.x_leading);
#pragma unroll
  for (int v = 0; v < WIDTH; v += LOAD) *reinterpret_cast<XRun*>(copy_at(a, row, v)) = runs[v / LOAD];
}
