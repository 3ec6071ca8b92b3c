// What measuring needs on the device: probes of the device itself, CSR's conversion to cuSPARSE's other formats, and the
// check of several vectors. INDEX is cuSPARSE's index type, and a number has PARTS of the type REAL.
// Every kernel strides over its work, and every argument is 64 bits wide.

using Size = unsigned long long;

struct Value {
  REAL parts[PARTS];
};

#define FOR_EACH(i, count) \
  for (Size i = blockIdx.x * Size(blockDim.x) + threadIdx.x; i < (count); i += gridDim.x * Size(blockDim.x))

// Reads the words again and again, past L1. The store never happens, but the compiler cannot know.
extern "C" __global__ void read_all(uint4* words, Size count, Size passes) {
  const Size stride = gridDim.x * Size(blockDim.x);
  unsigned bits = 0;
  for (Size pass = 0; pass < passes; ++pass) {
    for (Size first = blockIdx.x * Size(blockDim.x) + threadIdx.x; first < count; first += 4 * stride) {
      uint4 loaded[4] = {};
#pragma unroll
      for (int k = 0; k < 4; ++k)
        if (first + k * stride < count) loaded[k] = __ldcg(words + first + k * stride);
#pragma unroll
      for (int k = 0; k < 4; ++k) bits |= loaded[k].x | loaded[k].y | loaded[k].z | loaded[k].w;
    }
  }
  if (bits == ~0u) words->x = bits;
}

__device__ Size nanoseconds() {
  Size now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

// Watches the clock for a while, and adds up its jumps: the time for which another process had the GPU.
extern "C" __global__ void watch_clock(Size* lost, Size duration, Size jump) {
  Size sum = 0;
  for (Size start = nanoseconds(), before = start; before - start < duration;) {
    const Size now = nanoseconds();
    if (now - before > jump) sum += now - before;
    before = now;
  }
  *lost = sum;
}

// The last place in [low, high) of a rising list whose item is at most `key`.
__device__ Size last_at_most(const INDEX* list, Size low, Size high, Size key) {
  while (high - low > 1) {
    const Size middle = low + (high - low) / 2;
    if (Size(list[middle]) <= key) low = middle;
    else high = middle;
  }
  return low;
}

extern "C" __global__ void to_coo(const INDEX* offsets, Size rows, INDEX* coo_rows) {
  FOR_EACH(entry, Size(offsets[rows])) coo_rows[entry] = INDEX(last_at_most(offsets, 0, rows, entry));
}

// A slice holds its rows' first entries, then their second ones, and so on. The padding is already in place.
extern "C" __global__ void to_sliced_ell(const INDEX* offsets, const INDEX* columns, const Value* values, Size rows,
                                         Size height, const INDEX* starts, INDEX* ell_columns, Value* ell_values) {
  FOR_EACH(entry, Size(offsets[rows])) {
    const Size row = last_at_most(offsets, 0, rows, entry);
    const Size slot = starts[row / height] + (entry - offsets[row]) * height + row % height;
    ell_columns[slot] = columns[entry];
    ell_values[slot] = values[entry];
  }
}

// Blocks are stored row by row, and start as zeros.
extern "C" __global__ void to_bsr(const INDEX* offsets, const INDEX* columns, const Value* values, Size rows, Size side,
                                  const INDEX* starts, const INDEX* block_columns, Value* block_values) {
  FOR_EACH(entry, Size(offsets[rows])) {
    const Size row = last_at_most(offsets, 0, rows, entry), column = columns[entry];
    const Size block = last_at_most(block_columns, starts[row / side], starts[row / side + 1], column / side);
    block_values[(block * side + row % side) * side + column % side] = values[entry];
  }
}

// A row's columns rise, so its part of the triangle is its start.
extern "C" __global__ void to_lower_triangle(const INDEX* offsets, const INDEX* columns, const Value* values, Size rows,
                                             Size, const INDEX* starts, INDEX* lower_columns, Value* lower_values) {
  FOR_EACH(entry, Size(offsets[rows])) {
    const Size row = last_at_most(offsets, 0, rows, entry), place = starts[row] + (entry - offsets[row]);
    if (Size(columns[entry]) > row) continue;
    lower_columns[place] = columns[entry];
    lower_values[place] = values[entry];
  }
}

// The rest works on dense matrices of `count` vectors. Each has a step from row to row, and one from vector to vector.

// As `Multiples::expand`.
extern "C" __global__ void expand(const Value* x, const float* factors, Size rows, Size count, Value* all, Size row_step,
                                  Size vector_step) {
  FOR_EACH(i, rows * count) {
    const Size row = vector_step == 1 ? i / count : i % rows, vector = vector_step == 1 ? i % count : i / rows;
    Value number = x[row];
    for (REAL& part : number.parts) part *= factors[vector];
    all[row * row_step + vector * vector_step] = number;
  }
}

// As `Multiples::farthest`. `y` holds the wanted numbers at first.
extern "C" __global__ void farthest(Value* y, const float* factors, Size rows, Size count, const Value* all,
                                    Size row_step, Size vector_step) {
  FOR_EACH(row, rows) {
    const Value want = y[row];
    Value found = want;
    double largest = -1;
    for (Size vector = 0; vector < count; ++vector) {
      Value quotient = all[row * row_step + vector * vector_step];
      double distance = 0;
      for (int k = 0; k < PARTS; ++k) {
        quotient.parts[k] /= factors[vector];
        distance += fabs(double(quotient.parts[k]) - double(want.parts[k]));
      }
      if (distance > largest || distance != distance) {
        found = quotient;
        largest = distance;
      }
    }
    y[row] = found;
  }
}

extern "C" __global__ void copy_vectors(Size rows, Size count, const Value* from, Size from_row_step,
                                        Size from_vector_step, Value* to, Size to_row_step, Size to_vector_step) {
  FOR_EACH(row, rows) {
    for (Size vector = 0; vector < count; ++vector)
      to[row * to_row_step + vector * to_vector_step] = from[row * from_row_step + vector * from_vector_step];
  }
}
