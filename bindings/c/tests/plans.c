// Searches, in this process and in the worker that the argument names, and their plans.
#include <string.h>

#include "support.h"

static void test_search(const char* worker) {
  Sample a = sample(SPMV_TUNE_F64, 1), other = sample(SPMV_TUNE_F64, 2);
  spmv_tune_csr csr = place_csr(&a, SPMV_TUNE_I32, SPMV_TUNE_I32, 0);
  spmv_tune_operator *tuned, *planned;
  OK(spmv_tune_create(&tuned, &csr, &(spmv_tune_options){.budget = 0.2, .adjoint = 1, .worker = worker}));
  check_product(tuned, &a, SPMV_TUNE_PLAIN);
  check_product(tuned, &a, SPMV_TUNE_ADJOINT);
  OK(spmv_tune_save_plan(tuned, SPMV_TUNE_PLAIN, "plain.json"));
  OK(spmv_tune_save_plan(tuned, SPMV_TUNE_ADJOINT, "adjoint.json"));

  OK(spmv_tune_create(&planned, &csr, &(spmv_tune_options){.plan = "plain.json", .adjoint_plan = "adjoint.json"}));
  CHECK(strncmp(spmv_tune_graph(tuned), "input", 5) == 0);
  CHECK(strcmp(spmv_tune_graph(planned), spmv_tune_graph(tuned)) == 0);
  CHECK(strcmp(spmv_tune_notes(planned), "") == 0);
  check_product(planned, &a, SPMV_TUNE_PLAIN);
  check_product(planned, &a, SPMV_TUNE_ADJOINT);
  spmv_tune_destroy(planned);
  spmv_tune_destroy(tuned);
  release_csr(&csr);

  csr = place_csr(&other, SPMV_TUNE_I32, SPMV_TUNE_I32, 0);
  OK(spmv_tune_create(&planned, &csr, &(spmv_tune_options){.plan = "plain.json"}));
  CHECK(strchr(spmv_tune_notes(planned), '\n'));
  check_product(planned, &other, SPMV_TUNE_PLAIN);
  spmv_tune_destroy(planned);
  release_csr(&csr);
}

int main(int count, char** arguments) {
  CHECK(count == 2);
  test_search(NULL);
  test_search(arguments[1]);
}
