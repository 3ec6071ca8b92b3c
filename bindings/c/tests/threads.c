// Threads that share an operator, make their own, and each hear of their own failure.
#include <pthread.h>
#include <string.h>

#include "support.h"

enum { THREADS = 4 };

static Sample shared_sample;
static spmv_tune_operator* shared;

static void* work(void* argument) {
  int number = *(int*)argument;
  spmv_tune_operator* own;
  CHECK(spmv_tune_create(&own, &(spmv_tune_csr){.rows = -number}, NULL) == SPMV_TUNE_BAD_ARGUMENT);

  Sample a = sample(SPMV_TUNE_F32, number);
  spmv_tune_csr csr = place_csr(&a, SPMV_TUNE_I32, SPMV_TUNE_I32, 0);
  OK(spmv_tune_create(&own, &csr, &(spmv_tune_options){.threads = 2}));
  for (int round = 0; round < 20; round++) {
    check_product(shared, &shared_sample, SPMV_TUNE_PLAIN);
    check_product(own, &a, SPMV_TUNE_PLAIN);
  }
  spmv_tune_destroy(own);
  release_csr(&csr);

  char message[32];
  snprintf(message, sizeof message, "rows is %d;", -number);
  CHECK(strstr(spmv_tune_last_error(), message));
  return NULL;
}

int main(void) {
  shared_sample = sample(SPMV_TUNE_F64, 9);
  spmv_tune_csr csr = place_csr(&shared_sample, SPMV_TUNE_I32, SPMV_TUNE_I32, 0);
  OK(spmv_tune_create(&shared, &csr, NULL));
  pthread_t threads[THREADS];
  int numbers[THREADS];
  for (int i = 0; i < THREADS; i++) {
    numbers[i] = i + 1;
    CHECK(pthread_create(&threads[i], NULL, work, &numbers[i]) == 0);
  }
  for (int i = 0; i < THREADS; i++) CHECK(pthread_join(threads[i], NULL) == 0);
  CHECK(*spmv_tune_last_error() == 0);
  spmv_tune_destroy(shared);
  release_csr(&csr);
}
