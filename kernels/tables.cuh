// Where things are. Every size and offset is a template argument, so a formula costs no load at all.

// Hides how a pointer was made. The compiler would otherwise fold the lane into every address of a round, and keep
// them all in registers, where one address and constant offsets do.
template <class T> INLINE const T* opaque(const T* pointer) {
#ifdef __CUDA_ARCH__
  asm("" : "+l"(pointer));
#endif
  return pointer;
}

// An array in the packed matrix.
template <class T, class Place> struct ArrayAt {
  using Item = T;
  static INLINE const T* start(const Args& a) { return reinterpret_cast<const T*>(a.data + Place::offset(a)); }
  static INLINE T at(const Args& a, u64 i) { return cached(start(a) + i); }

  // This lane's item in a row of 32, which a product reads once.
  static INLINE T slot(const Args& a, u64 row) { return read_once(opaque(start(a) + lane()) + row * 32); }
};

template <u64 OFFSET> struct FixedPlace {
  static INLINE u64 offset(const Args&) { return OFFSET; }
};
template <class T, u64 OFFSET> using Array = ArrayAt<T, FixedPlace<OFFSET>>;

// Tables give a u32 for each index.
template <u32 BASE, u32 PERIOD, u32 INNER, u32 OUTER> struct Periodic {
  static INLINE u32 at(const Args&, u32 i) { return BASE + i % PERIOD * INNER + i / PERIOD * OUTER; }
};

template <u32 BASE, u32 SLOPE> using Linear = Periodic<BASE, 1, 0, SLOPE>;
template <u32 VALUE> using Fixed = Linear<VALUE, 0>;

// A single size is a table too, so that a precompiled kernel can take it from its arguments.
template <class Table> INLINE u32 size(const Args& a) { return Table::at(a, 0); }

template <class Table, u32 INDEX, u32 VALUE> struct Except {
  static INLINE u32 at(const Args& a, u32 i) { return i == INDEX ? VALUE : Table::at(a, i); }
};

template <u32 BASE, class Offsets> struct Stored {
  static INLINE u32 at(const Args& a, u32 i) { return BASE + Offsets::at(a, i); }
};

// The items of one group, from a table of starts.
struct Range {
  u32 first, count;
};

template <class Starts> INLINE Range range(const Args& a, u32 group) {
  u32 first = Starts::at(a, group);
  return {first, Starts::at(a, group + 1) - first};
}

// Lists give a u32 for each item of a group. Making one loads what the group's items share; if it LOADS, each
// item takes another load.
template <class Base, u32 STRIDE> struct Strided {
  static constexpr bool LOADS = false;
  u32 base;
  INLINE Strided(const Args& a, u32 group) : base(Base::at(a, group)) {}
  INLINE u32 at(const Args&, Range, u32 k) const { return base + k * STRIDE; }
};

template <class Head, class Tail> struct Ends {
  static constexpr bool LOADS = false;
  u32 head, tail;
  INLINE Ends(const Args& a, u32 group) : head(Head::at(a, group)), tail(Tail::at(a, group)) {}
  INLINE u32 at(const Args&, Range items, u32 k) const { return k == 0 ? head : k + 1 == items.count ? tail : 0; }
};

template <class Base, class Offsets> struct Listed {
  static constexpr bool LOADS = true;
  u32 base;
  INLINE Listed(const Args& a, u32 group) : base(Base::at(a, group)) {}
  INLINE u32 at(const Args& a, Range items, u32 k) const { return base + Offsets::at(a, items.first + k); }
};
