#include "support.h"

#include <math.h>
#include <string.h>
#ifdef TEST_ON_GPU
#include <cuda_runtime_api.h>
#endif

static size_t bytes_of(spmv_tune_type type) {
  return type == SPMV_TUNE_I32 || type == SPMV_TUNE_F32 ? 4 : type == SPMV_TUNE_C64 ? 16 : 8;
}

static int random_below(int end, unsigned* seed) {
  *seed = *seed * 1103515245 + 12345;
  return (int)(*seed >> 16) % end;
}

double complex random_number(spmv_tune_type type, unsigned* seed) {
  double real = random_below(15, seed) - 7;
  return type == SPMV_TUNE_C32 || type == SPMV_TUNE_C64 ? real + (random_below(15, seed) - 7) * I : real;
}

Sample sample(spmv_tune_type type, unsigned seed) {
  Sample a = {.type = type};
  for (int row = 0; row < ROWS; row++) {
    a.offsets[row + 1] = a.offsets[row] + random_below(10, &seed);
    for (int entry = a.offsets[row]; entry < a.offsets[row + 1]; entry++) {
      a.columns[entry] = random_below(COLS, &seed);
      a.values[entry] = random_number(type, &seed);
    }
  }
  return a;
}

static void convert(spmv_tune_type type, const double complex* numbers, size_t count, void* array) {
  for (size_t i = 0; i < count; i++) {
    switch (type) {
      case SPMV_TUNE_I32: ((int32_t*)array)[i] = (int32_t)creal(numbers[i]); break;
      case SPMV_TUNE_I64: ((int64_t*)array)[i] = (int64_t)creal(numbers[i]); break;
      case SPMV_TUNE_F32: ((float*)array)[i] = (float)creal(numbers[i]); break;
      case SPMV_TUNE_F64: ((double*)array)[i] = creal(numbers[i]); break;
      case SPMV_TUNE_C32: ((float complex*)array)[i] = (float complex)numbers[i]; break;
      default: ((double complex*)array)[i] = numbers[i];
    }
  }
}

void* place(spmv_tune_type type, const double complex* numbers, size_t count) {
  size_t bytes = count * bytes_of(type);
  void* host = malloc(bytes);
  convert(type, numbers, count, host);
#ifdef TEST_ON_GPU
  void* device;
  CHECK(cudaMalloc(&device, bytes) == cudaSuccess);
  CHECK(cudaMemcpy(device, host, bytes, cudaMemcpyHostToDevice) == cudaSuccess);
  free(host);
  return device;
#else
  return host;
#endif
}

void fetch(spmv_tune_type type, const void* placed, double complex* numbers, size_t count) {
  size_t bytes = count * bytes_of(type);
  void* host = malloc(bytes);
#ifdef TEST_ON_GPU
  CHECK(cudaMemcpy(host, placed, bytes, cudaMemcpyDeviceToHost) == cudaSuccess);
#else
  memcpy(host, placed, bytes);
#endif
  for (size_t i = 0; i < count; i++) {
    switch (type) {
      case SPMV_TUNE_F32: numbers[i] = ((float*)host)[i]; break;
      case SPMV_TUNE_F64: numbers[i] = ((double*)host)[i]; break;
      case SPMV_TUNE_C32: numbers[i] = ((float complex*)host)[i]; break;
      default: numbers[i] = ((double complex*)host)[i];
    }
  }
  free(host);
}

void release(const void* placed) {
#ifdef TEST_ON_GPU
  CHECK(cudaFree((void*)placed) == cudaSuccess);
#else
  free((void*)placed);
#endif
}

static void* place_indices(spmv_tune_type type, const int* indices, int count, int base) {
  double complex numbers[MOST_ENTRIES];
  for (int i = 0; i < count; i++) numbers[i] = indices[i] + base;
  return place(type, numbers, count);
}

spmv_tune_csr place_csr(const Sample* a, spmv_tune_type offset_type, spmv_tune_type column_type, int index_base) {
  int entries = a->offsets[ROWS];
  spmv_tune_csr csr = {.rows = ROWS,
                       .cols = COLS,
                       .offsets = place_indices(offset_type, a->offsets, ROWS + 1, index_base),
                       .columns = place_indices(column_type, a->columns, entries, index_base),
                       .values = place(a->type, a->values, entries),
                       .offset_type = offset_type,
                       .column_type = column_type,
                       .value_type = a->type,
                       .index_base = index_base};
#ifdef TEST_ON_GPU
  csr.memory = SPMV_TUNE_DEVICE_MEMORY;
  csr.entries = entries;
#endif
  return csr;
}

void release_csr(spmv_tune_csr* csr) {
  release(csr->offsets);
  release(csr->columns);
  release(csr->values);
}

// Where a number of X or of Y lies.
static size_t position(spmv_tune_vectors vectors, int64_t leading, int rows, int row, int vector) {
  if (vectors.order == SPMV_TUNE_ROW_MAJOR) return row * (leading ? leading : vectors.count) + vector;
  return vector * (leading ? leading : rows) + row;
}

static void check_with_beta(spmv_tune_operator* op, const Sample* a, spmv_tune_operation operation,
                            spmv_tune_vectors vectors, double complex beta) {
  int is_plain = operation == SPMV_TUNE_PLAIN, x_rows = is_plain ? COLS : ROWS, y_rows = is_plain ? ROWS : COLS;
  size_t x_count = position(vectors, vectors.x_leading, x_rows, x_rows - 1, vectors.count - 1) + 1;
  size_t y_count = position(vectors, vectors.y_leading, y_rows, y_rows - 1, vectors.count - 1) + 1;
  double complex x[x_count], y[y_count], expected[y_count];
  unsigned seed = 7;
  double complex alpha = 8 + random_number(a->type, &seed);
  for (size_t i = 0; i < x_count; i++) x[i] = random_number(a->type, &seed);
  for (size_t i = 0; i < y_count; i++) y[i] = expected[i] = random_number(a->type, &seed);

  for (int vector = 0; vector < vectors.count; vector++) {
    for (int row = 0; row < y_rows; row++) {
      size_t at = position(vectors, vectors.y_leading, y_rows, row, vector);
      expected[at] *= beta;
      if (beta == 0) y[at] = NAN;
    }
    for (int row = 0; row < ROWS; row++) {
      for (int entry = a->offsets[row]; entry < a->offsets[row + 1]; entry++) {
        int col = a->columns[entry];
        double complex value = operation == SPMV_TUNE_ADJOINT ? conj(a->values[entry]) : a->values[entry];
        expected[position(vectors, vectors.y_leading, y_rows, is_plain ? row : col, vector)] +=
            alpha * value * x[position(vectors, vectors.x_leading, x_rows, is_plain ? col : row, vector)];
      }
    }
  }

  double complex typed_alpha, typed_beta;
  convert(a->type, &alpha, 1, &typed_alpha);
  convert(a->type, &beta, 1, &typed_beta);
  void *placed_x = place(a->type, x, x_count), *placed_y = place(a->type, y, y_count);
  if (vectors.count == 1 && !vectors.x_leading && !vectors.y_leading) {
    OK(spmv_tune_apply(op, operation, &typed_alpha, placed_x, &typed_beta, placed_y, NULL));
  } else {
    OK(spmv_tune_apply_vectors(op, operation, &vectors, &typed_alpha, placed_x, &typed_beta, placed_y, NULL));
  }
  fetch(a->type, placed_y, y, y_count);
  for (size_t i = 0; i < y_count; i++) CHECK(y[i] == expected[i]);
  release(placed_x);
  release(placed_y);
}

void check_vectors(spmv_tune_operator* op, const Sample* a, spmv_tune_operation operation, spmv_tune_vectors vectors) {
  unsigned seed = 3;
  check_with_beta(op, a, operation, vectors, 0);
  check_with_beta(op, a, operation, vectors, 8 + random_number(a->type, &seed));
}

void check_product(spmv_tune_operator* op, const Sample* a, spmv_tune_operation operation) {
  check_vectors(op, a, operation, (spmv_tune_vectors){.count = 1});
}
