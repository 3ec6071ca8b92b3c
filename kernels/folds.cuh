// Folds turn the products of a slice into the sums of its rows. The walk adds each product to `sum`.
// A fold follows the walk's three phases for every step: `load` fetches a mark, `decode` makes a turn of it, and
// `add` follows the step's product. `end` closes the slice. The whole warp calls each.

struct Nothing {};

// A fold in which an entry stands for itself alone.
struct Unmirrored {
  INLINE void mirror(Column, Scalar) {}
};

// A row has LANES adjacent lanes for the whole slice.
template <int LANES, class Out> struct LaneFold : Unmirrored {
  using Mark = Nothing;
  using Turn = Nothing;
  Vec sum{};
  Dest dest;
  Range slots;

  INLINE LaneFold(const Args& a, u32 slice, Range) : LaneFold(a, Out(a, slice).find(a, lane() / LANES)) {}
  INLINE LaneFold(const Args& a, Dest dest) : dest(dest), slots(Out::slots_of(a, dest)) {}
  static INLINE Mark load(const Args&, u64) { return {}; }
  INLINE Turn decode(const Args&, Mark) { return {}; }
  INLINE void add(const Args&, Turn) {}
  INLINE void end(const Args& a) { Out::template put<LANES>(a, dest, slots, total<LANES>(sum, ALL_LANES)); }
};

// In both scans, a step's mark has a bit for each lane in which a row ends.
struct RowEnds {
  u32 lanes, output;
  Dest early;

  INLINE bool here() const { return lanes >> lane() & 1; }

  // A destination that takes a load is found beside the gathers. Any other is worked out last, to save registers.
  template <class Out> INLINE void put(const Args& a, const Out& out, Vec sum) const {
    Out::put(a, Out::LOADS ? early : out.at(a, output), sum);
  }
};

// Rows run across the lanes, step after step: every step is a segmented scan, and lane 0 takes over its carry.
template <int REACH, class Marks, class Out> struct StridedScan : Unmirrored {
  using Mark = u32;
  using Turn = RowEnds;
  Vec sum{};
  Out out;
  u32 ended = 0;

  INLINE StridedScan(const Args& a, u32 slice, Range) : out(a, slice) {}
  static INLINE Mark load(const Args& a, u64 step) { return Marks::at(a, step); }

  INLINE Turn decode(const Args& a, Mark ends) {
    u32 output = ended + __popc(ends & lanes_below());
    ended += __popc(ends);
    return {ends, output, out.find(a, output)};
  }

  INLINE void add(const Args& a, Turn ends) {
    sum = scan<REACH>(sum, 32 - __clz(ends.lanes & lanes_below()));
    if (ends.here()) ends.put(a, out, sum);
    Vec carry = sum.from_lane(31);
    sum = lane() == 0 && !(ends.lanes >> 31) ? carry : Vec{};
  }

  INLINE void end(const Args&) {}
};

// Rows run down each lane, lane after lane. A lane's first row may have begun in the lanes below, so it waits for the
// one scan at the end.
template <int REACH, class Marks, class Out> struct LaneScan : Unmirrored {
  using Mark = u32;
  using Turn = RowEnds;
  Vec sum{}, head{};
  Out out;
  u32 first = 0, ended = 0, lanes_with_end = 0;
  bool has_head = false;

  INLINE LaneScan(const Args& a, u32 slice, Range steps) : out(a, slice) {
#pragma unroll 16
    for (u32 k = 0; k < steps.count; k++) {
      Mark ends = load(a, steps.first + k);
      first += __popc(ends & lanes_below());
      lanes_with_end |= ends;
    }
  }

  static INLINE Mark load(const Args& a, u64 step) { return Marks::at(a, step); }

  INLINE Turn decode(const Args& a, Mark ends) {
    Turn turn{ends, first + ended, out.find(a, first + ended)};
    ended += turn.here();
    return turn;
  }

  INLINE void add(const Args& a, Turn ends) {
    if (!ends.here()) return;
    if (has_head) ends.put(a, out, sum);
    else head = sum;
    has_head = true;
    sum = {};
  }

  INLINE void end(const Args& a) {
    Dest dest = out.find(a, first);
    u32 tail_starts = (lanes_with_end & (2 * lanes_below() + 1)) | 1;
    Vec carry = scan<REACH>(sum, 31 - __clz(tail_starts)).from_below(1);
    if (lane() > 0) head += carry;
    if (has_head) Out::put(a, dest, head);
  }
};

// Every slot names the shared sum of its row. The largest mark is masked. If DETERMINISTIC, the block's warps take
// their steps together, and no two lanes of a step name the same sum.
template <bool DETERMINISTIC, class Marks> struct Scatter : Unmirrored {
  using Mark = u32;
  using Turn = u32;
  Vec sum{};

  INLINE Scatter(const Args&, u32, Range) {}
  static INLINE Mark load(const Args& a, u64 step) { return Marks::slot(a, step); }
  INLINE Turn decode(const Args&, Mark mark) { return mark; }

  INLINE void add(const Args&, Turn row) {
    if constexpr (DETERMINISTIC) {
      if (row != 0xffff) shared_sum(row) += sum;
      __syncthreads();
    } else if (row != 0xffff) {
      add_atomically(shared_sum(row), sum);
    }
    sum = {};
  }

  INLINE void end(const Args&) {}
};

// A row has LANES adjacent lanes, and one number for its shared sum and for its staged x.
// An entry whose column is odd also stands across the diagonal, and so adds to the sum of its column.
template <int LANES, bool HERMITIAN, class X, class Starts, class Rows> struct MirrorFold {
  using Mark = Nothing;
  using Turn = Nothing;
  Vec sum{};
  bool has_row;
  u32 row;
  Vec own_x;

  INLINE MirrorFold(const Args& a, u32 slice, Range) {
    Range rows = range<Starts>(a, slice);
    has_row = lane() / LANES < rows.count;
    row = Rows(a, slice).at(a, rows, has_row ? lane() / LANES : 0);
    own_x = X::at(a, X::locate(2 * row));
  }

  static INLINE Mark load(const Args&, u64) { return {}; }
  INLINE Turn decode(const Args&, Mark) { return {}; }
  INLINE void add(const Args&, Turn) {}

  INLINE void mirror(Column column, Scalar value) {
    Scalar across = HERMITIAN ? conjugate(value) : value;
    if (!column.live || column.index % 2 == 0) return;
#pragma unroll
    for (int v = 0; v < WIDTH; v++) add_atomically(shared_sum(column.index / 2).at(0, v), across * own_x.at(0, v));
  }

  INLINE void end(const Args&) {
    sum = total<LANES>(sum, ALL_LANES);
    if (has_row && lane() % LANES == 0) add_atomically(shared_sum(row), sum);
  }
};
