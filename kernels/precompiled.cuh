// The tables and arrays of a kernel that serves any matrix. They find their sizes among its arguments, as
// `src/codegen/precompiled.rs` writes them.

// An array's place counts cache lines from `data`.
constexpr u32 NO_ARRAY = ~0u;

// Item `i` is base + i · slope, plus the item of an array if there is one. The item at `last` is an exception.
struct TableSizes {
  u32 base, slope, array, last, last_item;
};

struct ListSizes {
  TableSizes base, offsets;
  u32 stride;
};

// One walk. `lanes` is a row's.
struct Part {
  u32 walk, first_block, slices, lanes;
  u32 cols, vals, holes;
  TableSizes starts, first_cols, outputs;
  ListSizes rows, routes;
};

struct Sizes {
  u32 rows, cols, grid, scratch_lines, slots;
  TableSizes first_slots, writers;
  // The block after each part's last.
  u32 ends[MOST_PARTS];
  Part parts[MOST_PARTS];
};

INLINE u64 offset_of(u32 line) { return u64(line) * 128; }

// A field of the sizes, or of the block's part.
template <auto FIELD> struct OfSizes {
  static INLINE const auto& get(const Args& a) { return a.sizes->*FIELD; }
};
template <auto FIELD> struct OfPart {
  static INLINE const auto& get(const Args& a) { return a.part->*FIELD; }
};

template <class Field> struct AnySize {
  static INLINE u32 at(const Args& a, u32) { return Field::get(a); }
};

INLINE u32 item_of(const Args& a, const TableSizes& table, u32 i) {
  u32 linear = i == table.last ? table.last_item : table.base + i * table.slope;
  return linear + (table.array == NO_ARRAY ? 0 : cached(reinterpret_cast<const u32*>(a.data + offset_of(table.array)) + i));
}

template <class Field> struct AnyTable {
  static INLINE u32 at(const Args& a, u32 i) { return item_of(a, Field::get(a), i); }
};

template <class Field> struct AnyList {
  static constexpr bool LOADS = true;
  u32 base;
  INLINE AnyList(const Args& a, u32 group) : base(item_of(a, Field::get(a).base, group)) {}
  INLINE u32 at(const Args& a, Range items, u32 k) const { return base + k * Field::get(a).stride + item_of(a, Field::get(a).offsets, items.first + k); }
};

template <auto FIELD> struct AnyPlace {
  static INLINE u64 offset(const Args& a) { return offset_of(a.part->*FIELD); }
};
template <class T, auto FIELD> using AnyArray = ArrayAt<T, AnyPlace<FIELD>>;

// A part whose cells are all full has no masks.
template <class Item> struct AnyHoles : Holes<AnyArray<Item, &Part::holes>> {
  static INLINE Item load(const Args& a, u64 step) { return a.part->holes == NO_ARRAY ? Item(~0ull) : AnyArray<Item, &Part::holes>::slot(a, step); }
};

using AnySlots = Slots<AnySize<OfSizes<&Sizes::slots>>, AnyTable<OfSizes<&Sizes::first_slots>>, AnyTable<OfSizes<&Sizes::writers>>>;
template <u32 KINDS, class Routes, class Slots> using AnyOutputs = Outputs<KINDS, AnyTable<OfPart<&Part::outputs>>, AnyList<OfPart<&Part::rows>>, Routes, Slots>;

// Slots cost registers, so only the walks in which a row has a whole warp have them.
using WholeRows = AnyOutputs<1 << STORE, Strided<Fixed<STORE>, 0>, NoSlots>;
using CutRows = AnyOutputs<1 << STORE | 1 << SLOT, AnyList<OfPart<&Part::routes>>, AnySlots>;

// `LaneFold` for any number of lanes a row.
struct AnyLaneFold : LaneFold<1, WholeRows> {
  INLINE AnyLaneFold(const Args& a, u32 slice, Range) : LaneFold(a, WholeRows(a, slice).find(a, lane() >> (__ffs(a.part->lanes) - 1))) {}

  INLINE void end(const Args& a) {
#pragma unroll
    for (u32 gap = 1; gap < 32; gap *= 2) {
      if (gap >= a.part->lanes) break;
      sum += sum.map([=](Real r) { return __shfl_xor_sync(ALL_LANES, r, gap); });
    }
    if ((lane() & (a.part->lanes - 1)) == 0) WholeRows::put<1>(a, dest, slots, sum);
  }
};

template <class Code> using AnyOffsets = OffsetCols<AnyTable<OfPart<&Part::first_cols>>, AnyArray<Code, &Part::cols>>;
using AnyAdjacent = AdjacentCols<AnyArray<u64, &Part::cols>>;

// Its slices have any number of steps, in rounds of UNROLL.
template <class Cols, class Vals, class Holes, class Fold> using AnyWalk = Walk<UNROLL << 24, AnyTable<OfPart<&Part::starts>>, Cols, Vals, Holes, Fold>;

// Runs a slice with the walk of this number.
template <class First, class... Rest> INLINE void run_walk(const Args& a, u32 number, u32 slice) {
  if (sizeof...(Rest) == 0 || number == 0) First::template run<GlobalX>(a, slice);
  else if constexpr (sizeof...(Rest) > 0) run_walk<Rest...>(a, number - 1, slice);
}

// Each warp takes one slice of its block's part.
template <class... Walks> INLINE void run_part(Args a, const Sizes& sizes) {
  u32 part = 0;
#pragma unroll
  for (; part < MOST_PARTS - 1; part++)
    if (a.block < sizes.ends[part]) break;
  a.rows = sizes.rows, a.cols = sizes.cols, a.sizes = &sizes, a.part = &sizes.parts[part];
  u32 slice = (a.block - a.part->first_block) * WARPS + uniform_warp();
  if (slice < a.part->slices) run_walk<Walks...>(a, a.part->walk, slice);
}
