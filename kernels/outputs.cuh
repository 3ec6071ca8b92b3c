// The way of a sum to y. Only this file knows alpha and beta.

// A route keeps its kind in the low three bits, and the number of a shared sum or a slot above them.
enum Route : u32 { STORE, ADD, SHARED, SLOT, DROP };

struct Dest {
  u32 row, route;
};

INLINE Vec& shared_sum(u32 number) { return shared<Vec, SUMS_AT>()[own(number)]; }

// Calls `write` with each of this lane's runs of Y in a row of cells, its row in the cell, and its first vector.
// The last cell may overhang the matrix.
template <class F> INLINE void each_y(const Args& a, u32 row, F write) {
#pragma unroll
  for (u32 i = 0; i < CELL; i++)
#pragma unroll
    for (int v = 0; v < WIDTH; v += Y_LOAD)
      if ((!ROWS_OVERHANG || row * CELL + i < a.rows) && has_vector(a, v))
        write(*reinterpret_cast<YRun*>(y_at(a, row * CELL + i, v)), i, v);
}

// Stores `more` + β·y.
INLINE void update_y(const Args& a, YRun& y, YRun more) {
  if (!is_zero(a.beta)) {
    YRun before = y;
#pragma unroll
    for (int k = 0; k < Y_LOAD; k++) more.at[k] += a.beta * before.at[k];
  }
  store_y(y, more);
}

INLINE void store_row(const Args& a, u32 row, Vec sum) {
  each_y(a, row, [&](YRun& y, u32 i, int v) {
    YRun scaled;
#pragma unroll
    for (int k = 0; k < Y_LOAD; k++) scaled.at[k] = a.alpha * sum.at(i, v + k);
    update_y(a, y, scaled);
  });
}

INLINE void add_atomically(Scalar& to, Scalar more) {
#pragma unroll
  for (int w = 0; w < Vec::PARTS; w++) atomicAdd(&word_of(to, w), word_of(more, w));
}

INLINE void add_atomically(Vec& to, Vec more) {
#pragma unroll
  for (int i = 0; i < Vec::SCALARS; i++) add_atomically(to.scalars[i], more.scalars[i]);
}

INLINE void add_to_row(const Args& a, u32 row, Vec sum) {
  each_y(a, row, [&](YRun& y, u32 i, int v) {
#pragma unroll
    for (int k = 0; k < Y_LOAD; k++) add_atomically(y.at[k], a.alpha * sum.at(i, v + k));
  });
}

// The launch before a product that adds to some rows atomically.
template <u32 COUNT, class Rows> INLINE void prepare_rows(const Args& a) {
  u32 i = team_in_grid(a);
  if (i >= COUNT) return;
  each_y(a, Rows::at(a, i), [&](YRun& y, u32, int) {
#pragma unroll
    for (int k = 0; k < Y_LOAD; k++) y.at[k] = is_zero(a.beta) ? Scalar{} : a.beta * y.at[k];
  });
}

template <int TEAMS, class Rows, class Starts> INLINE void add_slots_of_row(const Args& a, u32 i) {
  Range slots = range<Starts>(a, i);
  u32 row = Rows::at(a, i);
  Vec sum{};
#pragma unroll 4
  for (u32 k = team() % TEAMS; k < slots.count; k += TEAMS) sum += SlotsForLaunch::at(a, slots.first + k);
  sum = total<TEAMS>(sum, ALL_LANES);
  if (team() % TEAMS == 0) store_row(a, row, sum);
}

// The launch after a product under `join=launch`. The first LONG rows get a warp each, and the others a team.
template <u32 COUNT, u32 LONG, class Rows, class Starts> INLINE void add_slots(const Args& a) {
  constexpr u32 WARP_TEAMS = 32 / SPREAD;
  u32 long_row = team_in_grid(a) / WARP_TEAMS, short_row = team_in_grid(a) - (WARP_TEAMS - 1) * LONG;
  if (LONG > 0 && long_row < LONG) add_slots_of_row<WARP_TEAMS, Rows, Starts>(a, long_row);
  else if (short_row < COUNT) add_slots_of_row<1, Rows, Starts>(a, short_row);
}

// The outputs of one slice or task. KINDS has a bit for each kind of route that occurs: the others compile to nothing.
template <u32 KINDS, class Starts, class Rows, class Routes, class Slots> struct Outputs {
  static constexpr bool LOADS = Rows::LOADS || Routes::LOADS;
  Range items;
  Rows rows;
  Routes routes;

  INLINE Outputs(const Args& a, u32 group) : items(range<Starts>(a, group)), rows(a, group), routes(a, group) {}

  template <Route KIND> static INLINE bool is(u32 route) { return (KINDS >> KIND & 1) && (route & 7) == KIND; }

  INLINE Dest at(const Args& a, u32 k) const { return {rows.at(a, items, k), routes.at(a, items, k)}; }

  // Output `k`, or a dropped one past the last. It does not branch, so its loads overlap those of the walk.
  INLINE Dest find(const Args& a, u32 k) const {
    Dest dest = at(a, min(k, items.count - 1));
    return {dest.row, k < items.count ? dest.route : u32(DROP)};
  }

  // The slots of a destination's row, if it has any. Whoever knows its destination early can load them early.
  static INLINE Range slots_of(const Args& a, Dest dest) {
    if constexpr (KINDS >> SLOT & 1)
      if (is<SLOT>(dest.route)) return Slots::row_of(a, dest.route >> 3);
    return {};
  }

  static INLINE void put(const Args& a, Dest dest, Vec sum) { put<1>(a, dest, slots_of(a, dest), sum); }

  // TEAMS adjacent teams call it with the same destination and sum.
  template <int TEAMS> static INLINE void put(const Args& a, Dest dest, Range slots, Vec sum) {
    bool store = is<STORE>(dest.route);
    if constexpr (KINDS >> SLOT & 1)
      if (is<SLOT>(dest.route)) store = Slots::template join<TEAMS>(a, slots, dest.route >> 3, sum);
    if (team() % TEAMS != 0) return;
    if (store) store_row(a, dest.row, sum);
    if (is<ADD>(dest.route)) add_to_row(a, dest.row, sum);
    if (is<SHARED>(dest.route)) shared_sum(dest.route >> 3) = sum;
  }
};
