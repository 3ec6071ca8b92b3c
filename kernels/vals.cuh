// Value codecs. `load` fetches this lane's code from a row of 32, and `value` decodes it.
// `bits` gives any few bits of a code.

template <class Values> struct PlainVals {
  using Code = Scalar;
  static INLINE Code load(const Args& a, u64 row) { return Values::slot(a, row); }
  static INLINE Scalar value(const Args&, Code code) { return code; }
  static INLINE u32 bits(Code code) { return u32(bits_of(word_of(code, 0))); }
};

// The parts of the value are given as the bits of two doubles.
template <u64 RE, u64 IM> struct ConstantVals {
  struct Code {};
  static INLINE Code load(const Args&, u64) { return {}; }
  static INLINE Scalar value(const Args&, Code) {
    Scalar value;
    word_of(value, 1) = real_of(IM);
    word_of(value, 0) = real_of(RE);
    return value;
  }
  static INLINE u32 bits(Code) { return 0; }
};

template <class Table, class Codes> struct DictionaryVals {
  using Code = u32;
  static INLINE Code load(const Args& a, u64 row) { return Codes::slot(a, row); }
  static INLINE Scalar value(const Args& a, Code code) { return Table::at(a, code); }
  static INLINE u32 bits(Code code) { return code; }
};

template <class Values> struct NarrowVals {
  using Code = typename Values::Item;
  static INLINE Code load(const Args& a, u64 row) { return Values::slot(a, row); }
  static INLINE Scalar value(const Args&, Code code) { return Scalar{Real(code)}; }
  static INLINE u32 bits(Code code) { return bits_of(float(code)); }
};

// Which places of a cell hold an entry.
struct NoHoles {
  struct Mask {};
  static INLINE Mask load(const Args&, u64) { return {}; }
  static INLINE bool has(Mask, int) { return true; }
};

template <class Masks> struct Holes {
  using Mask = typename Masks::Item;
  static INLINE Mask load(const Args& a, u64 step) { return Masks::slot(a, step); }
  static INLINE bool has(Mask mask, int place) { return mask >> place & 1; }
};
