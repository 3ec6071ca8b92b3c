// Column codecs. `load` only fetches a step's code, so that many loads are under way before the first is needed.
// The whole warp then calls `decode`, masked lanes too. `none` is the code of a masked slot.

struct Column {
  u32 index;
  bool live;
};

template <class Base, class Codes> struct OffsetCols {
  using Code = u32;
  u32 base;
  INLINE OffsetCols(const Args& a, u32 slice) : base(Base::at(a, slice)) {}
  static INLINE Code none() { return typename Codes::Item(~0u); }
  static INLINE Code load(const Args& a, u64 step) { return Codes::slot(a, step); }
  INLINE Column decode(Code code) const { return {base + code, code != none()}; }
};

// A step's codes of BITS bits fill BITS words. Each lane loads one of those, and finds its own code in two others' words.
template <class Base, u32 BITS, class Words> struct BitCols {
  using Code = u32;
  static constexpr u32 MASKED = ~0u >> (32 - BITS);
  u32 base;
  INLINE BitCols(const Args& a, u32 slice) : base(Base::at(a, slice)) {}
  static INLINE Code none() { return ~0u; }
  static INLINE Code load(const Args& a, u64 step) { return read_once(opaque(Words::start(a) + min(lane(), BITS - 1)) + step * BITS); }

  INLINE Column decode(Code word) const {
    u32 first = lane() * BITS;
    u32 low = __shfl_sync(ALL_LANES, word, first / 32), high = __shfl_sync(ALL_LANES, word, first / 32 + 1);
    u32 code = __funnelshift_r(low, high, first) & MASKED;
    return {base + code, code != MASKED};
  }
};

// A step has a code only for each lane that is no twin of another. Several steps share a sector, so it is cached.
template <class Base, class Counts, class Shift, class Picks, class Codes> struct TwinCols : OffsetCols<Base, Codes> {
  u32 count, shift;
  INLINE TwinCols(const Args& a, u32 slice)
      : OffsetCols<Base, Codes>(a, slice), count(Counts::at(a, slice)), shift(Shift::at(a, slice) + Picks::slot(a, slice)) {}
  INLINE u32 load(const Args& a, u64 step) const { return Codes::at(a, u32(step) * count + shift); }
};

template <class Bases, class Codes> struct SteppedCols {
  struct Code {
    u32 base, offset;
  };
  INLINE SteppedCols(const Args&, u32) {}
  static INLINE Code none() { return {0, 255}; }
  static INLINE Code load(const Args& a, u64 step) { return {Bases::at(a, step), Codes::slot(a, step)}; }
  INLINE Column decode(Code code) const { return {code.base + code.offset, code.offset != 255}; }
};

// Each lane holds the base of one of the slice's COUNT windows.
template <u32 COUNT, class Bases, class Codes> struct WindowCols {
  using Code = u32;
  static constexpr u32 SIZE = (1 << 8 * sizeof(typename Codes::Item)) / COUNT;
  u32 base;
  INLINE WindowCols(const Args& a, u32 slice) : base(Bases::at(a, u64(slice) * COUNT + lane() % COUNT)) {}
  static INLINE Code none() { return typename Codes::Item(~0u); }
  static INLINE Code load(const Args& a, u64 step) { return Codes::slot(a, step); }
  INLINE Column decode(Code code) const { return {__shfl_sync(ALL_LANES, base, code / SIZE) + code % SIZE, code != none()}; }
};

// Diagonals and bitmaps: a step is the first lane's column and, above it, a lane mask.
template <class Heads> struct AdjacentCols {
  using Code = u64;
  INLINE AdjacentCols(const Args&, u32) {}
  static INLINE Code none() { return 0; }
  static INLINE Code load(const Args& a, u64 step) { return Heads::at(a, step); }
  INLINE Column decode(Code code) const { return {u32(code) + lane(), (u32(code >> 32) & 1u << lane()) != 0}; }
};

// Slices share their heads, which count from each one's own base.
template <class Heads, class Shift, class Base> struct SharedCols : AdjacentCols<Heads> {
  u32 shift, base;
  INLINE SharedCols(const Args& a, u32 slice) : AdjacentCols<Heads>(a, slice), shift(Shift::at(a, slice)), base(Base::at(a, slice)) {}
  INLINE u64 load(const Args& a, u64 step) const { return Heads::at(a, u32(step) + shift); }

  INLINE Column decode(u64 code) const {
    Column own = AdjacentCols<Heads>::decode(code);
    return {base + own.index, own.live};
  }
};
