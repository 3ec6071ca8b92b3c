// Where a walk finds x. A block calls `prepare` for each task, and then meets at a barrier if x USES_SHARED memory.
// One lane `locate`s a slot's column, and each member of its team loads the x `at` that location.

struct GlobalX {
  static constexpr bool USES_SHARED = false;
  static INLINE void prepare(const Args&, u32) {}
  static INLINE u32 locate(u32 col) { return col; }

  static INLINE Vec at(const Args& a, u32 col) {
    Vec x{};
#pragma unroll
    for (u32 j = 0; j < CELL; j++)
#pragma unroll
      for (int v = 0; v < WIDTH; v += LOAD)
        if ((COLS % CELL == 0 || col * CELL + j < COLS) && has_vector(a, v)) {
          Run run = cached_run(number_at(a.x, a.x_leading, col * CELL, v) + (ROW_MAJOR ? u64(j) * a.x_leading : j));
#pragma unroll
          for (int k = 0; k < LOAD; k++) x.at(j, v + k) = run.at[k];
        }
    return x;
  }
};

// The x of a task's columns is copied to shared memory, from OFFSET on. The low FLAGS bits of a column are its fold's.
template <u32 OFFSET, u32 FLAGS, class Starts, class Cols> struct StagedX {
  static constexpr bool USES_SHARED = true;

  static INLINE void prepare(const Args& a, u32 task) {
    Range staged = range<Starts>(a, task);
    Cols cols(a, task);
#pragma unroll 4
    for (u32 k = team_in_block(); k < staged.count; k += BLOCK_TEAMS) shared<Vec, OFFSET>()[own(k)] = GlobalX::at(a, cols.at(a, staged, k));
  }

  static INLINE u32 locate(u32 col) { return col >> FLAGS; }
  static INLINE Vec at(const Args&, u32 location) { return shared<Vec, OFFSET>()[own(location)]; }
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
