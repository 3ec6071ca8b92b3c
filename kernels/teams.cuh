// The product of teams. A lane decodes one slot of each step, and hands it to the other members of its team.

// A decoded slot. A masked one has its x NOWHERE.
template <class Holes> struct Entry {
  u32 location;
  Scalar values[CELL * CELL];
  typename Holes::Mask mask;
};

// What one member of this lane's team holds. The whole warp must call it. `+` widens a short integer, for which
// there is no shuffle.
template <class T> INLINE T from_member(T held, int source) { return T(__shfl_sync(ALL_LANES, +held, source, SPREAD)); }
template <class T> INLINE Complex<T> from_member(Complex<T> z, int source) { return {from_member(z.re, source), from_member(z.im, source)}; }
INLINE NoHoles::Mask from_member(NoHoles::Mask, int) { return {}; }

// Stands for `LaneFold`. A row has LANES adjacent slots of each step: either a team has several rows, or several teams share one.
template <int LANES, class Out> struct TeamFold {
  static constexpr int TEAM_ROWS = LANES < SPREAD ? SPREAD / LANES : 1, ROW_TEAMS = LANES > SPREAD ? LANES / SPREAD : 1;
  // The entries whose x is asked for together. The assembler has the last word, by the registers that `resident` leaves it.
  static constexpr u32 BATCH = sizeof(Vec) <= 16 ? 8 : sizeof(Vec) <= 64 ? 2 : 1;
  using Mark = Nothing;
  Vec sums[TEAM_ROWS] = {};
  Dest dest;

  INLINE TeamFold(const Args& a, u32 slice, Range) : dest(Out(a, slice).find(a, lane() / LANES)) {}
  static INLINE Mark load(const Args&, u64) { return {}; }

  // Only the first `left` steps have entries. Entry `e` of a team is member e % SPREAD's, in step e / SPREAD.
  template <class X, class Holes, u32 STEPS> INLINE void multiply(const Args& a, Entry<Holes> (&entries)[STEPS], u32 left) {
#pragma unroll
    for (u32 first = 0; first < STEPS * SPREAD; first += BATCH) {
      if (first >= SPREAD && first / SPREAD >= left) return;
      Vec x[BATCH];
#pragma unroll
      for (u32 e = first; e < first + BATCH && e < STEPS * SPREAD; e++) x[e - first] = X::at(a, from_member(entries[e / SPREAD].location, e % SPREAD));
#pragma unroll
      for (u32 e = first; e < first + BATCH && e < STEPS * SPREAD; e++) add(entries[e / SPREAD], e % SPREAD, x[e - first]);
    }
  }

  template <class Holes> INLINE void add(Entry<Holes>& entry, int source, Vec& x) {
    auto mask = from_member(entry.mask, source);
#pragma unroll
    for (int p = 0; p < CELL * CELL; p++) {
      Scalar value = from_member(entry.values[p], source);
      if (Holes::has(mask, p)) sums[source / LANES].add_product(p, value, x);
    }
  }

  INLINE void end(const Args& a) {
#pragma unroll
    for (int r = 0; r < TEAM_ROWS; r++) {
      Dest to = TEAM_ROWS == 1 ? dest : Dest{from_member(dest.row, r * LANES), from_member(dest.route, r * LANES)};
      Out::template put<ROW_TEAMS>(a, to, Out::slots_of(a, to), total<ROW_TEAMS>(sums[r], ALL_LANES));
    }
  }
};
