// The tables and arrays of a kernel that serves any matrix. A warp finds all that its slice needs in one header, so
// it waits for memory no more often than with a table of starts.

// As `src/layout/pack/headers.rs` writes it. A place counts 32-bit words from `data`.
struct alignas(16) Header {
  u32 cols, vals, holes, steps, first_col, row, route;
  u8 column_kind, lanes, outputs, lists_rows;
};

constexpr u32 NO_PLACE = ~0u;

// The kernel's last argument, as `src/codegen/precompiled.rs` writes it.
struct Sizes {
  u32 rows, cols, slices, headers, grid, scratch_lines, slots, first_slots, writers;
};

// A field of the sizes, or of the warp's header, as a table or as the place of an array.
template <auto FIELD> struct OfSizes {
  static INLINE u32 at(const Args& a, u32) { return a.sizes->*FIELD; }
  static INLINE u64 offset(const Args& a) { return u64(a.sizes->*FIELD) * 4; }
};
template <auto FIELD> struct OfHeader {
  static INLINE u32 at(const Args& a, u32) { return a.header->*FIELD; }
  static INLINE u64 offset(const Args& a) { return u64(a.header->*FIELD) * 4; }
};

// It starts at the slice's first step, so a walk takes every slice for its slice 0.
template <class T, auto FIELD> using AnyArray = ArrayAt<T, OfHeader<FIELD>>;

struct AnyStarts {
  static INLINE u32 at(const Args& a, u32 slice) { return slice == 0 ? 0 : a.header->steps; }
};

// A slice whose cells are all full may have no masks.
template <class Item> struct AnyHoles : Holes<AnyArray<Item, &Header::holes>> {
  static INLINE Item load(const Args& a, u64 step) { return a.header->holes == NO_PLACE ? Item(~0ull) : AnyArray<Item, &Header::holes>::slot(a, step); }
};

template <class Code> using AnyOffsets = OffsetCols<OfHeader<&Header::first_col>, AnyArray<Code, &Header::cols>>;
using AnyAdjacent = AdjacentCols<AnyArray<u64, &Header::cols>>;

struct AnyOutputStarts {
  static INLINE u32 at(const Args& a, u32 slice) { return slice == 0 ? 0 : a.header->outputs; }
};

struct AnyRows {
  static constexpr bool LOADS = true;
  INLINE AnyRows(const Args&, u32) {}
  INLINE u32 at(const Args& a, Range, u32 k) const { return a.header->lists_rows ? AnyArray<u32, &Header::row>::at(a, k) : a.header->row + k; }
};

// Slots cost registers, so only the walks in which a row has a whole warp have them.
using WholeRows = Outputs<1 << STORE, AnyOutputStarts, AnyRows, Strided<Fixed<STORE>, 0>, NoSlots>;
using AnySlots = Slots<OfSizes<&Sizes::slots>, ArrayAt<u32, OfSizes<&Sizes::first_slots>>, ArrayAt<u32, OfSizes<&Sizes::writers>>>;
using CutRows = Outputs<1 << STORE | 1 << SLOT, Linear<0, 1>, Strided<OfHeader<&Header::row>, 0>, Strided<OfHeader<&Header::route>, 0>, AnySlots>;

// `LaneFold` for any number of lanes a row below a warp's.
struct AnyLaneFold : LaneFold<1, WholeRows> {
  INLINE AnyLaneFold(const Args& a, u32 slice, Range) : LaneFold(a, WholeRows(a, slice).find(a, lane() >> (__ffs(a.header->lanes) - 1))) {}

  INLINE void end(const Args& a) {
#pragma unroll
    for (u32 gap = 1; gap < 16; gap *= 2) {
      if (gap >= a.header->lanes) break;
      sum += sum.map([=](Real r) { return __shfl_xor_sync(ALL_LANES, r, gap); });
    }
    if ((lane() & (a.header->lanes - 1)) == 0) WholeRows::put<1>(a, dest, slots, sum);
  }
};

// Its slices have any number of steps, in rounds of UNROLL. It takes those that have this COLUMN_KIND and at most
// so many LANES a row.
template <u32 COLUMN_KIND, u32 LANES, class Cols, class Vals, class Holes, class Fold> struct AnyWalk : Walk<UNROLL << 24, AnyStarts, Cols, Vals, Holes, Fold> {
  static INLINE bool takes(const Header& header) { return header.column_kind == COLUMN_KIND && header.lanes <= LANES; }
};

template <class First, class... Rest> INLINE void run_first_that_takes(const Args& a) {
  if (sizeof...(Rest) == 0 || First::takes(*a.header)) First::template run<GlobalX>(a, 0);
  else if constexpr (sizeof...(Rest) > 0) run_first_that_takes<Rest...>(a);
}

// Each warp takes one slice.
template <class... Walks> INLINE void run_slice(Args a, const Sizes& sizes) {
  u32 slice = a.block * WARPS + uniform_warp();
  if (slice >= sizes.slices) return;
  a.rows = sizes.rows, a.cols = sizes.cols, a.sizes = &sizes;
  Header header = ArrayAt<Header, OfSizes<&Sizes::headers>>::start(a)[slice];
  a.header = &header;
  run_first_that_takes<Walks...>(a);
}
