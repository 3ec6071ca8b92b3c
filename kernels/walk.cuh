// The only inner loop: one warp multiplies one slice. No slice has more than LONGEST steps.
template <u32 LONGEST, class Starts, class Cols, class Vals, class Holes, class Fold> struct Walk {
  // The steps of one round: as many rounds as UNROLL needs, all of nearly the same length.
  static constexpr u32 ROUNDS = (LONGEST + UNROLL - 1) / UNROLL;
  static constexpr u32 STEPS = ROUNDS ? (LONGEST + ROUNDS - 1) / ROUNDS : 1;
  static constexpr int PLACES = CELL * CELL;

  struct Slot {
    typename Cols::Code col;
    typename Vals::Code codes[PLACES];
    typename Holes::Mask mask;
    typename Fold::Mark mark;
  };

  template <class X> static INLINE void run(const Args& a, u32 slice) {
    Range steps = range<Starts>(a, slice);
    Cols cols(a, slice);
    Fold fold(a, slice, steps);
    if (ROUNDS == 1 && steps.count > 0) round<X>(a, cols, fold, steps.first, steps.count);
    if constexpr (ROUNDS > 1) {
#pragma unroll 1
      for (u32 done = 0; done < steps.count; done += STEPS) round<X>(a, cols, fold, steps.first + done, steps.count - done);
    }
    fold.end(a);
  }

  // Loads all its steps, then gathers for all, then multiplies: a round waits for memory twice, however long it is.
  // At least one step is `left`. Saying so lets all loads share the first one's address.
  template <class X> static INLINE void round(const Args& a, const Cols& cols, Fold& fold, u64 first, u32 left) {
    Slot slots[STEPS] = {};
#pragma unroll
    for (u32 u = 0; u < STEPS; u++) {
      slots[u].col = Cols::none();
      if (u == 0 || u < left) load(a, cols, first + u, slots[u]);
    }

    if constexpr (PHASED) __syncwarp();
    u32 arrived = PHASED ? zero_after_values(a, slots) : 0;
    if constexpr (SPREAD == 1) multiply<X>(a, cols, fold, slots, left, arrived);
    else multiply_in_teams<X>(a, cols, fold, slots, left, arrived);
  }

  template <class X> static INLINE void multiply(const Args& a, const Cols& cols, Fold& fold, Slot (&slots)[STEPS], u32 left, u32 arrived) {
    Column columns[STEPS];
    Vec x[STEPS] = {};
    Scalar values[STEPS][PLACES];
    typename Fold::Turn turns[STEPS];
#pragma unroll
    for (u32 u = 0; u < STEPS; u++) {
      columns[u] = cols.decode(slots[u].col);
      if (PANEL > 1 || columns[u].live) x[u] = X::at(a, location_of<X>(columns[u], arrived));
#pragma unroll
      for (int p = 0; p < PLACES; p++) values[u][p] = Vals::value(a, slots[u].codes[p]);
      turns[u] = fold.decode(a, slots[u].mark);
    }
    if constexpr (PHASED) __syncwarp();

#pragma unroll
    for (u32 u = 0; u < STEPS; u++) {
      // A masked slot has read no x, and a hole is skipped: an Inf in x reaches only the rows that touch it.
#pragma unroll
      for (int p = 0; p < PLACES; p++)
        if (Holes::has(slots[u].mask, p)) fold.sum.add_product(p, values[u][p], x[u]);
      fold.mirror(columns[u], values[u][0]);
      if (u == 0 || u < left) fold.add(a, turns[u]);
    }
  }

  // Each lane decodes its own slot of a step, and its team then multiplies the slots of all its members.
  template <class X> static INLINE void multiply_in_teams(const Args& a, const Cols& cols, Fold& fold, Slot (&slots)[STEPS], u32 left, u32 arrived) {
    Entry<Holes> entries[STEPS];
#pragma unroll
    for (u32 u = 0; u < STEPS; u++) {
      entries[u].location = location_of<X>(cols.decode(slots[u].col), arrived);
#pragma unroll
      for (int p = 0; p < PLACES; p++) entries[u].values[p] = Vals::value(a, slots[u].codes[p]);
      entries[u].mask = slots[u].mask;
    }
    fold.template multiply<X>(a, entries, left);
  }

  // Left alone, the assembler saves registers by asking for a value only once its column has arrived, and so waits
  // for memory twice. A barrier alone stops that only in a loop; a zero that seems to depend on every value
  // always does. It is zero because `data` is aligned.
  static INLINE u32 zero_after_values(const Args& a, Slot (&slots)[STEPS]) {
    u32 bits = 0;
#pragma unroll
    for (u32 i = 0; i < STEPS * PLACES; i++) bits |= Vals::bits(slots[i / PLACES].codes[i % PLACES]);
    return bits & u32(reinterpret_cast<u64>(a.data)) & 1;
  }

  static INLINE void load(const Args& a, const Cols& cols, u64 step, Slot& slot) {
    slot.col = cols.load(a, step);
#pragma unroll
    for (int p = 0; p < PLACES; p++) slot.codes[p] = Vals::load(a, step * PLACES + p);
    slot.mask = Holes::load(a, step);
    slot.mark = Fold::load(a, step);
  }
};
