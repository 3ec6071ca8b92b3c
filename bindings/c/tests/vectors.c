// Several vectors in either order, with and without gaps.
#include "support.h"

int main(void) {
  Sample a = sample(SPMV_TUNE_F64, 1);
  spmv_tune_csr csr = place_csr(&a, SPMV_TUNE_I32, SPMV_TUNE_I32, 0);
  spmv_tune_operator* op;
  OK(spmv_tune_create(&op, &csr, &(spmv_tune_options){.adjoint = 1, .vectors = 4, .order = SPMV_TUNE_COLUMN_MAJOR}));

  spmv_tune_vectors cases[] = {
      {.count = 4, .order = SPMV_TUNE_COLUMN_MAJOR},
      {.count = 3, .order = SPMV_TUNE_COLUMN_MAJOR, .x_leading = 80, .y_leading = 71},
      {.count = 5},
      {.count = 5, .y_leading = 8},
      {.count = 1, .x_leading = 2},
  };
  OK(spmv_tune_prepare_vectors(op, SPMV_TUNE_PLAIN, &cases[1]));
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    check_vectors(op, &a, SPMV_TUNE_PLAIN, cases[i]);
    check_vectors(op, &a, SPMV_TUNE_ADJOINT, cases[i]);
  }

  double one = 1;
  OK(spmv_tune_apply_vectors(op, SPMV_TUNE_PLAIN, &(spmv_tune_vectors){.count = 0}, &one, NULL, &one, NULL, NULL));
  spmv_tune_destroy(op);
  release_csr(&csr);
}
