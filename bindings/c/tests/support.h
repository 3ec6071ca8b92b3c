// What the tests share. With TEST_ON_GPU, their arrays and vectors lie on the GPU.
#ifndef SUPPORT_H
#define SUPPORT_H

#include <complex.h>
#include <spmv_tune.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) \
  do { \
    if (!(condition)) { \
      fprintf(stderr, "%s:%d: failed: %s\nlast error: %s\n", __FILE__, __LINE__, #condition, spmv_tune_last_error()); \
      abort(); \
    } \
  } while (0)
#define OK(call) CHECK((call) == SPMV_TUNE_OK)

enum { ROWS = 70, COLS = 45, MOST_ENTRIES = 9 * ROWS };

// Its rows are unsorted, have duplicates, and may be empty. All numbers are small integers, so results are exact.
typedef struct {
  int offsets[ROWS + 1], columns[MOST_ENTRIES];
  double complex values[MOST_ENTRIES];
  spmv_tune_type type;
} Sample;

Sample sample(spmv_tune_type type, unsigned seed);
double complex random_number(spmv_tune_type type, unsigned* seed);

// The sample's arrays in new memory, to be freed by `release_csr`.
spmv_tune_csr place_csr(const Sample* a, spmv_tune_type offset_type, spmv_tune_type column_type, int index_base);
void release_csr(spmv_tune_csr* csr);

// A new array of this type, where the tests run. It is exactly as long as needed, so that a sanitizer sees an overrun.
void* place(spmv_tune_type type, const double complex* numbers, size_t count);
void fetch(spmv_tune_type type, const void* placed, double complex* numbers, size_t count);
void release(const void* placed);

// Checks Y = alpha*A*X + beta*Y against a plain loop, with a beta of 0 over NaN and with another.
void check_vectors(spmv_tune_operator* op, const Sample* a, spmv_tune_operation operation, spmv_tune_vectors vectors);
void check_product(spmv_tune_operator* op, const Sample* a, spmv_tune_operation operation);

#endif
