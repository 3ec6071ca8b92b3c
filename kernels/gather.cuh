// Where a walk finds x. A block calls `prepare` for each task, and then meets at a barrier if x USES_SHARED memory.
// One lane `locate`s a slot's column, and each member of its team loads the x `at` that location.

// The location of a masked slot. With several vectors it is loaded from too, and gives zeros.
constexpr u32 NOWHERE = ~0u;

template <class X> INLINE u32 location_of(Column column, u32 zero) { return column.live ? X::locate(column.index + zero) : NOWHERE; }

// A wide load under a condition costs the assembler a move for each word, and twice the registers. A load of zeros in
// its place costs neither.
__device__ const XRun ZEROS = {};
constexpr bool LOADS_ZEROS = SPREAD * LOAD > 1;

struct GlobalX {
  static constexpr bool USES_SHARED = false;
  static INLINE void prepare(const Args&, u32) {}
  static INLINE u32 locate(u32 col) { return col; }

  static INLINE Vec at(const Args& a, u32 col) {
    Vec x{};
#pragma unroll
    for (u32 j = 0; j < CELL; j++) {
      bool is_there = (PANEL == 1 || col != NOWHERE) && (!COLS_OVERHANG || col * CELL + j < a.cols);
      if (!is_there && !LOADS_ZEROS) continue;
#pragma unroll
      for (int v = 0; v < WIDTH; v += LOAD) {
        const Scalar* first = x_at(a, col * CELL, j, v);
        XRun run = load_run(is_there ? first : ZEROS.at);
#pragma unroll
        for (int k = 0; k < LOAD; k++) x.at(j, v + k) = run.at[k];
      }
    }
    return x;
  }
};

// The x of a task's columns is copied to shared memory, from OFFSET on. The low FLAGS bits of a column are its fold's.
template <u32 OFFSET, u32 FLAGS, class Starts, class Cols> struct StagedX {
  static constexpr bool USES_SHARED = true;

  // NOWHERE counts as -1. Several vectors have a row of zeros there.
  static INLINE Vec& row(u32 location) { return shared<Vec, OFFSET>()[int(own(location))]; }

  static INLINE void prepare(const Args& a, u32 task) {
    Range staged = range<Starts>(a, task);
    Cols cols(a, task);
    if (PANEL > 1 && team_in_block() == 0) row(NOWHERE) = {};
#pragma unroll 4
    for (u32 k = team_in_block(); k < staged.count; k += BLOCK_TEAMS) row(k) = GlobalX::at(a, cols.at(a, staged, k));
  }

  static INLINE u32 locate(u32 col) { return col >> FLAGS; }
  static INLINE Vec at(const Args&, u32 location) { return row(location); }
};

// Stands for `StagedX` where shared memory has no room for so many vectors: only the columns' numbers are copied.
template <u32 OFFSET, u32 FLAGS, class Starts, class Cols> struct StagedColumns : GlobalX {
  static constexpr bool USES_SHARED = true;

  static INLINE void prepare(const Args& a, u32 task) {
    Range staged = range<Starts>(a, task);
    Cols cols(a, task);
#pragma unroll 4
    for (u32 k = threadIdx.x; k < staged.count; k += BLOCK) shared<u32, OFFSET>()[k] = cols.at(a, staged, k);
  }

  static INLINE u32 locate(u32 col) { return shared<u32, OFFSET>()[col >> FLAGS]; }
};
