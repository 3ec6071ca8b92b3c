// Every kind of array, every operation, and new values.
#include "support.h"

static void test_type(spmv_tune_type type, spmv_tune_type offset_type, spmv_tune_type column_type, int index_base) {
  Sample a = sample(type, 1);
  spmv_tune_csr csr = place_csr(&a, offset_type, column_type, index_base);
  spmv_tune_operator* op;
  OK(spmv_tune_create(&op, &csr, &(spmv_tune_options){.adjoint = 1, .transpose = 1, .changing_values = 1}));
  release_csr(&csr);

  for (unsigned seed = 2; seed < 4; seed++) {
    check_product(op, &a, SPMV_TUNE_PLAIN);
    check_product(op, &a, SPMV_TUNE_ADJOINT);
    check_product(op, &a, SPMV_TUNE_TRANSPOSE);

    unsigned state = seed;
    for (int entry = 0; entry < a.offsets[ROWS]; entry++) a.values[entry] = random_number(type, &state);
    void* values = place(type, a.values, a.offsets[ROWS]);
    OK(spmv_tune_update(op, values, NULL));
    check_product(op, &a, SPMV_TUNE_PLAIN);
    release(values);
  }
  spmv_tune_destroy(op);
}

static void test_defaults(void) {
  Sample a = sample(SPMV_TUNE_F64, 2);
  spmv_tune_csr csr = place_csr(&a, SPMV_TUNE_I32, SPMV_TUNE_I32, 0);
  csr.offset_type = csr.column_type = csr.value_type = 0;
  spmv_tune_operator* op;
  OK(spmv_tune_create(&op, &csr, NULL));
  check_product(op, &a, SPMV_TUNE_PLAIN);
  spmv_tune_destroy(op);
  release_csr(&csr);
}

static void test_transposed_arrays(void) {
  Sample a = sample(SPMV_TUNE_C64, 3);
  spmv_tune_csr csr = place_csr(&a, SPMV_TUNE_I32, SPMV_TUNE_I32, 0);
  csr.transposed = 1;
  spmv_tune_operator* op;
  OK(spmv_tune_create(&op, &csr, NULL));

  double complex ones[ROWS], sums[COLS] = {0}, y[COLS], one = 1, zero = 0;
  for (int row = 0; row < ROWS; row++) ones[row] = 1;
  void *placed_x = place(a.type, ones, ROWS), *placed_y = place(a.type, sums, COLS);
  OK(spmv_tune_apply(op, SPMV_TUNE_PLAIN, &one, placed_x, &zero, placed_y, NULL));
  fetch(a.type, placed_y, y, COLS);
  for (int entry = 0; entry < a.offsets[ROWS]; entry++) sums[a.columns[entry]] += a.values[entry];
  for (int col = 0; col < COLS; col++) CHECK(y[col] == sums[col]);

  release(placed_x);
  release(placed_y);
  spmv_tune_destroy(op);
  release_csr(&csr);
}

static void test_stored_values_are_rounded(void) {
  Sample a = sample(SPMV_TUNE_F64, 4);
  for (int entry = 0; entry < a.offsets[ROWS]; entry++) a.values[entry] = 0;
  a.values[0] = 2049;
  spmv_tune_csr csr = place_csr(&a, SPMV_TUNE_I32, SPMV_TUNE_I32, 0);
  spmv_tune_operator* op;
  OK(spmv_tune_create(&op, &csr, &(spmv_tune_options){.stored = SPMV_TUNE_F16}));
  a.values[0] = 2048;
  check_product(op, &a, SPMV_TUNE_PLAIN);
  spmv_tune_destroy(op);
  release_csr(&csr);
}

int main(void) {
  test_type(SPMV_TUNE_F32, SPMV_TUNE_I32, SPMV_TUNE_I32, 1);
  test_type(SPMV_TUNE_F64, SPMV_TUNE_I64, SPMV_TUNE_I32, 0);
  test_type(SPMV_TUNE_C32, SPMV_TUNE_I32, SPMV_TUNE_I64, 0);
  test_type(SPMV_TUNE_C64, SPMV_TUNE_I64, SPMV_TUNE_I64, 1);
  test_defaults();
  test_transposed_arrays();
  test_stored_values_are_rounded();
}
