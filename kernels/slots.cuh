// Joins a row that several blocks write, in one launch and in a fixed order: each writer fills its slot, and the last
// to arrive adds them all. A slot is never zero while it is full, so the adder can wait for each word by itself. That
// saves the two fences of the usual scheme, each of which costs a trip to L2 and empties the multiprocessor's L1.

struct NoSlots {};

// Scratch holds `Count` slots, and then a counter for each. The first slot of a row counts its arrivals. Each member of
// a team has slots and counters of its own.
template <class Count, class First, class Writers> struct Slots {
  using Word = decltype(bits_of(Real()));

  static INLINE volatile Word* word(const Args& a, u32 slot, int w) {
    return reinterpret_cast<Word*>(a.scratch) + own(u64(slot)) * Vec::WORDS + w;
  }

  // The complement of the bits. The one number that this would make zero is a NaN, and becomes another.
  static INLINE Word seal(Real real) { return ~bits_of(real) ? ~bits_of(real) : 1; }

  // The wait is short and must end: the writer stored the word before it was counted.
  static INLINE Real take(volatile Word* word, Word seen) {
    while (!seen) seen = *word;
    *word = 0;
    return real_of(Word(~seen));
  }

  // TEAMS adjacent teams call it with the same slot and sum. It is true for the last writer, whose sum is then the row's.
  template <int TEAMS> static INLINE bool join(const Args& a, Range row, u32 slot, Vec& sum) {
    constexpr int BATCH = TEAMS * SPREAD == 32 && Vec::WORDS <= (SPREAD > 1 ? 4 : 1) ? 4 : 1;
    const u32 first = row.first, writers = row.count;
    u32 before = 0;
    if (team() % TEAMS == 0) {
#pragma unroll
      for (int w = 0; w < Vec::WORDS; w++) *word(a, slot, w) = seal(sum.word(w));
      before = atomicInc(reinterpret_cast<u32*>(a.scratch + u64(size<Count>(a)) * SPREAD * sizeof(Vec)) + own(u64(first)), writers - 1);
    }
    if constexpr (TEAMS > 1) before = __shfl_sync(group<TEAMS>(), before, first_of_group<TEAMS>());
    if (before != writers - 1) return false;

    sum = {};
#pragma unroll 1
    for (u32 k = team() % TEAMS; k < writers; k += BATCH * TEAMS) {
      Word seen[BATCH][Vec::WORDS];
#pragma unroll
      for (int i = 0; i < BATCH * Vec::WORDS; i++) {
        int b = i / Vec::WORDS, w = i % Vec::WORDS;
        if (k + b * TEAMS < writers) seen[b][w] = *word(a, first + k + b * TEAMS, w);
      }
#pragma unroll
      for (int i = 0; i < BATCH * Vec::WORDS; i++) {
        int b = i / Vec::WORDS, w = i % Vec::WORDS;
        if (k + b * TEAMS < writers) sum.word(w) += take(word(a, first + k + b * TEAMS, w), seen[b][w]);
      }
    }
    sum = total<TEAMS>(sum, group<TEAMS>());
    return true;
  }

  static INLINE Range row_of(const Args& a, u32 slot) { return {First::at(a, slot), Writers::at(a, slot)}; }
};

// Under `join=launch` a writer only fills its slot, and `add_slots` does the rest.
struct SlotsForLaunch {
  static INLINE Vec& at(const Args& a, u32 slot) { return reinterpret_cast<Vec*>(a.scratch)[own(u64(slot))]; }

  template <int TEAMS> static INLINE bool join(const Args& a, Range, u32 slot, Vec& sum) {
    if (team() % TEAMS == 0) at(a, slot) = sum;
    return false;
  }

  static INLINE Range row_of(const Args&, u32) { return {}; }
};
