// Procedures. Each has TASKS tasks, of which the first FULL keep a whole block busy, and a block `run`s one at a time.

// A part with no block node: each warp takes one slice.
template <u32 COUNT, class Walk> struct Slices {
  static constexpr u32 TASKS = (COUNT + WARPS - 1) / WARPS, FULL = COUNT / WARPS;
  static constexpr bool USES_SHARED = false;

  static INLINE void run(const Args& a, u32 task) {
    u32 slice = task * WARPS + warp();
    if (TASKS == FULL || slice < COUNT) Walk::template run<GlobalX>(a, slice);
  }
};

// A task's share of one walk. The warps take its slices in turn, going on from the `dealt` of the walks before.
template <class Starts, class Walk> struct Share {
  template <class X> static INLINE void run(const Args& a, u32 task, u32& dealt) {
    Range slices = range<Starts>(a, task);
#pragma unroll 1
    for (u32 k = (warp() + WARPS - dealt) % WARPS; k < slices.count; k += WARPS) Walk::template run<X>(a, slices.first + k);
    dealt = (dealt + slices.count) % WARPS;
  }
};

struct NoSums {
  static constexpr bool USED = false, CLEARED = false;
};

// Partial sums in shared memory. TEAMS teams add those of one output, always in the same order.
template <int TEAMS, bool SCATTERED, class Starts, class Out> struct Sums {
  static constexpr bool USED = true, CLEARED = SCATTERED;

  static INLINE void clear(const Args& a, u32 task) {
    u32 count = Out(a, task).items.count;
    for (u32 k = team_in_block(); k < count; k += BLOCK_TEAMS) shared_sum(k) = {};
  }

  static INLINE void flush(const Args& a, u32 task) {
    Out out(a, task);
    u32 origin = Starts::at(a, out.items.first);
    __syncthreads();
    for (u32 k = team_in_block() / TEAMS; k < out.items.count; k += BLOCK_TEAMS / TEAMS) {
      Dest dest = out.find(a, k);
      Range slots = Out::slots_of(a, dest), sums = range<Starts>(a, out.items.first + k);
      Vec sum{};
      for (u32 i = team_in_block() % TEAMS; i < sums.count; i += TEAMS) sum += shared_sum(sums.first - origin + i);
      Out::template put<TEAMS>(a, dest, slots, total<TEAMS>(sum, group<TEAMS>()));
    }
  }
};

// A part with a block node: stage x, walk each share, and flush the sums.
template <u32 COUNT, class X, class Sums, class... Shares> struct Blocks {
  static constexpr u32 TASKS = COUNT, FULL = COUNT;
  static constexpr bool USES_SHARED = X::USES_SHARED || Sums::USED;

  static INLINE void run(const Args& a, u32 task) {
    X::prepare(a, task);
    if constexpr (Sums::CLEARED) Sums::clear(a, task);
    if constexpr (X::USES_SHARED || Sums::CLEARED) __syncthreads();
    u32 dealt = 0;
    (Shares::template run<X>(a, task, dealt), ...);
    if constexpr (Sums::USED) Sums::flush(a, task);
  }
};

// The flat task table holds the tasks of all procedures, one procedure after another. It is a tree of constants, so a
// block finds its procedure in a few comparisons and no load.
template <class Procedure> struct One : Procedure {
  static constexpr u32 PROCEDURES = 1;

  // The tasks of a procedure that fill a block, or else the one that does not.
  static INLINE Range tasks_of(u32, bool full) {
    return full ? Range{0, Procedure::FULL} : Range{Procedure::FULL, Procedure::TASKS - Procedure::FULL};
  }

  // Each of so many turns has room for a SHARE of the tasks. A place in it holds one task, or none.
  template <u32 TURNS> static constexpr u32 SHARE = (Procedure::TASKS + TURNS - 1) / TURNS;

  template <u32 TURNS> static INLINE Range task_in(u32 turn, u32 place) {
    u32 task = u32(u64(turn) * Procedure::TASKS / TURNS) + place;
    return {task, task < u64(turn + 1) * Procedure::TASKS / TURNS};
  }
};

template <class Front, class Back> struct Both {
  static constexpr u32 TASKS = Front::TASKS + Back::TASKS, PROCEDURES = Front::PROCEDURES + Back::PROCEDURES;
  static constexpr bool USES_SHARED = Front::USES_SHARED || Back::USES_SHARED;

  static INLINE void run(const Args& a, u32 task) {
    if (task < Front::TASKS) Front::run(a, task);
    else Back::run(a, task - Front::TASKS);
  }

  static INLINE Range tasks_of(u32 procedure, bool full) {
    if (procedure < Front::PROCEDURES) return Front::tasks_of(procedure, full);
    Range tasks = Back::tasks_of(procedure - Front::PROCEDURES, full);
    return {Front::TASKS + tasks.first, tasks.count};
  }

  template <u32 TURNS> static constexpr u32 SHARE = Front::template SHARE<TURNS> + Back::template SHARE<TURNS>;

  template <u32 TURNS> static INLINE Range task_in(u32 turn, u32 place) {
    if (place < Front::template SHARE<TURNS>) return Front::template task_in<TURNS>(turn, place);
    Range task = Back::template task_in<TURNS>(turn, place - Front::template SHARE<TURNS>);
    return {Front::TASKS + task.first, task.count};
  }
};

// The procedures of a table take turns. They then reach a stretch of x and y together, while it is still in L2.
template <u32 TURNS, class Table> struct InTurns {
  static constexpr u32 SHARE = Table::template SHARE<TURNS>, TASKS = TURNS * SHARE;
  static constexpr bool USES_SHARED = Table::USES_SHARED;

  static INLINE void run(const Args& a, u32 place) {
    Range task = Table::template task_in<TURNS>(place / SHARE, place % SHARE);
    if (task.count) Table::run(a, task.first);
  }
};

// The `fused` and `streams` schedules: a block for each task, or a smaller GRID that strides over them.
template <u32 GRID, class Table> INLINE void run_tasks(const Args& a) {
  if constexpr (GRID == Table::TASKS) {
    Table::run(a, a.block);
  } else {
#pragma unroll 1
    for (u32 task = a.block; task < Table::TASKS; task += GRID) {
      Table::run(a, task);
      if constexpr (Table::USES_SHARED) __syncthreads();
    }
  }
}
