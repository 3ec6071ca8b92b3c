// Bad input gets its status and a message that names it. All arrays are on the host.
#include <math.h>
#include <string.h>

#include "support.h"

#define FAILS(call, status, text) CHECK((call) == (status) && strstr(spmv_tune_last_error(), text))

static const int32_t offsets[] = {0, 2, 3}, columns[] = {0, 2, 1};
static const double values[] = {1, 2, 3};
static const spmv_tune_csr good = {.rows = 2, .cols = 3, .offsets = offsets, .columns = columns, .values = values};

static spmv_tune_status create(const spmv_tune_csr* a, const spmv_tune_options* options) {
  static char not_null;
  spmv_tune_operator* op = (spmv_tune_operator*)&not_null;
  spmv_tune_status status = spmv_tune_create(&op, a, options);
  CHECK((op == NULL) == (status != SPMV_TUNE_OK));
  spmv_tune_destroy(op);
  return status;
}

#define BAD_MATRIX(field, value, text) \
  do { \
    spmv_tune_csr a = good; \
    a.field = value; \
    FAILS(create(&a, NULL), SPMV_TUNE_BAD_ARGUMENT, text); \
  } while (0)

static void test_matrices(void) {
  const int32_t falling[] = {0, 4, 3}, negative[] = {0, 2, -1}, outside[] = {0, 3, 1};
  const int64_t huge[] = {0, 2, INT64_MAX};
  const double not_finite[] = {1, NAN, 3};
  OK(create(&good, NULL));
  FAILS(create(NULL, NULL), SPMV_TUNE_BAD_ARGUMENT, "a is NULL");
  FAILS(spmv_tune_create(NULL, &good, NULL), SPMV_TUNE_BAD_ARGUMENT, "op is NULL");
  BAD_MATRIX(rows, -1, "rows is -1");
  BAD_MATRIX(rows, INT64_MAX, "rows is");
  BAD_MATRIX(cols, INT64_C(1) << 31, "cols is 2147483648");
  BAD_MATRIX(offsets, NULL, "offsets is NULL");
  BAD_MATRIX(offsets, falling, "must not fall");
  BAD_MATRIX(offsets, negative, "the last offset is -1");
  BAD_MATRIX(columns, NULL, "columns is NULL");
  BAD_MATRIX(columns, outside, "outside the matrix");
  BAD_MATRIX(columns, negative, "outside the matrix");
  BAD_MATRIX(values, NULL, "values is NULL");
  BAD_MATRIX(values, (const char*)values + 1, "values is not aligned");
  BAD_MATRIX(values, not_finite, "entry (0, 2) is NaN");
  BAD_MATRIX(offset_type, SPMV_TUNE_F32, "offset_type is 3");
  BAD_MATRIX(column_type, -1, "column_type is -1");
  BAD_MATRIX(value_type, SPMV_TUNE_F16, "value_type is 7");
  BAD_MATRIX(index_base, 1, "the first offset is 0");
  BAD_MATRIX(index_base, 2, "index_base is 2");
  BAD_MATRIX(memory, 2, "memory is 2");
  BAD_MATRIX(entries, 2, "the last offset is 3");
  BAD_MATRIX(entries, -2, "entries is -2");
  BAD_MATRIX(reserved[5], 1, "not zeroed");

  spmv_tune_csr a = good;
  a.offsets = huge;
  a.offset_type = SPMV_TUNE_I64;
  FAILS(create(&a, NULL), SPMV_TUNE_BAD_ARGUMENT, "larger than any array");
}

static void test_options(void) {
#define BAD_OPTIONS(status, text, ...) FAILS(create(&good, &(spmv_tune_options){__VA_ARGS__}), status, text)
  BAD_OPTIONS(SPMV_TUNE_BAD_ARGUMENT, "budget is -1", .budget = -1);
  BAD_OPTIONS(SPMV_TUNE_BAD_ARGUMENT, "budget is NaN", .budget = NAN);
  BAD_OPTIONS(SPMV_TUNE_BAD_ARGUMENT, "budget is inf", .budget = INFINITY);
  BAD_OPTIONS(SPMV_TUNE_BAD_ARGUMENT, "device is 3", .device = 3);
  BAD_OPTIONS(SPMV_TUNE_BAD_ARGUMENT, "gpu is 1", .gpu = 1);
  BAD_OPTIONS(SPMV_TUNE_BAD_ARGUMENT, "threads is -1", .threads = -1);
  BAD_OPTIONS(SPMV_TUNE_BAD_ARGUMENT, "stored is 4", .stored = SPMV_TUNE_F64);
  BAD_OPTIONS(SPMV_TUNE_BAD_ARGUMENT, "1025", .vectors = 1025);
  BAD_OPTIONS(SPMV_TUNE_BAD_ARGUMENT, "order is 2", .order = 2);
  BAD_OPTIONS(SPMV_TUNE_BAD_ARGUMENT, "not zeroed", .reserved = {1});
  BAD_OPTIONS(SPMV_TUNE_BAD_PLAN, "missing.json", .plan = "missing.json");
  BAD_OPTIONS(SPMV_TUNE_DEVICE_ERROR, "driver", .device = SPMV_TUNE_CUDA, .gpu = 999);
  BAD_OPTIONS(SPMV_TUNE_DEVICE_ERROR, "worker", .budget = 0.1, .worker = "./missing");

  char long_path[5000] = {0};
  memset(long_path, 'a', sizeof long_path - 1);
  BAD_OPTIONS(SPMV_TUNE_BAD_PLAN, "aaaa", .plan = long_path);
  CHECK(strlen(spmv_tune_last_error()) == 1023);
}

static void test_calls(void) {
  spmv_tune_operator* op;
  OK(spmv_tune_create(&op, &good, NULL));
  double one = 1, x[5] = {0}, y[3] = {0};
  FAILS(spmv_tune_apply(NULL, SPMV_TUNE_PLAIN, &one, x, &one, y, NULL), SPMV_TUNE_BAD_ARGUMENT, "op is NULL");
  FAILS(spmv_tune_apply(op, 3, &one, x, &one, y, NULL), SPMV_TUNE_BAD_ARGUMENT, "operation is 3");
  FAILS(spmv_tune_apply(op, SPMV_TUNE_PLAIN, NULL, x, &one, y, NULL), SPMV_TUNE_BAD_ARGUMENT, "alpha is NULL");
  FAILS(spmv_tune_apply(op, SPMV_TUNE_PLAIN, &one, x, NULL, y, NULL), SPMV_TUNE_BAD_ARGUMENT, "beta is NULL");
  FAILS(spmv_tune_apply(op, SPMV_TUNE_PLAIN, &one, NULL, &one, y, NULL), SPMV_TUNE_BAD_ARGUMENT, "x is NULL");
  FAILS(spmv_tune_apply(op, SPMV_TUNE_PLAIN, &one, x, &one, NULL, NULL), SPMV_TUNE_BAD_ARGUMENT, "y is NULL");
  FAILS(spmv_tune_apply(op, SPMV_TUNE_PLAIN, &one, x, &one, x + 2, NULL), SPMV_TUNE_BAD_ARGUMENT, "overlap");
  OK(spmv_tune_apply(op, SPMV_TUNE_PLAIN, &one, x, &one, x + 3, NULL));
  FAILS(spmv_tune_apply(op, SPMV_TUNE_ADJOINT, &one, x, &one, y, NULL), SPMV_TUNE_UNSUPPORTED, "`adjoint`");
  FAILS(spmv_tune_apply(op, SPMV_TUNE_TRANSPOSE, &one, x, &one, y, NULL), SPMV_TUNE_UNSUPPORTED, "`transpose`");
  FAILS(spmv_tune_update(op, values, NULL), SPMV_TUNE_UNSUPPORTED, "`changing_values`");
  FAILS(spmv_tune_save_plan(op, SPMV_TUNE_PLAIN, NULL), SPMV_TUNE_BAD_ARGUMENT, "path is NULL");
  FAILS(spmv_tune_save_plan(op, SPMV_TUNE_PLAIN, "/dev/null/plan.json"), SPMV_TUNE_BAD_PLAN, "cannot write");

#define BAD_VECTORS(text, ...) \
  FAILS(spmv_tune_prepare_vectors(op, SPMV_TUNE_PLAIN, &(spmv_tune_vectors){__VA_ARGS__}), SPMV_TUNE_BAD_ARGUMENT, text)
  BAD_VECTORS("count is -1", .count = -1);
  BAD_VECTORS("order is 2", .count = 2, .order = 2);
  BAD_VECTORS("leading dimension of X is 1", .count = 2, .x_leading = 1);
  BAD_VECTORS("leading dimension of Y", .count = 2, .y_leading = INT64_MAX);
  BAD_VECTORS("not zeroed", .count = 2, .reserved = {1});
  FAILS(spmv_tune_apply_vectors(op, SPMV_TUNE_PLAIN, NULL, &one, x, &one, y, NULL), SPMV_TUNE_BAD_ARGUMENT, "vectors");
  spmv_tune_destroy(op);
  CHECK(*spmv_tune_graph(NULL) == 0 && *spmv_tune_notes(NULL) == 0);
}

// A rank of a parallel program may own no row.
static void test_empty_matrices(void) {
  const int32_t zeros[] = {0, 0, 0};
  for (int rows = 0; rows <= 2; rows += 2) {
    spmv_tune_operator* op;
    OK(spmv_tune_create(&op, &(spmv_tune_csr){.rows = rows, .offsets = zeros}, NULL));
    double two = 2, y[] = {1, 1};
    OK(spmv_tune_apply(op, SPMV_TUNE_PLAIN, &two, NULL, &two, rows ? y : NULL, NULL));
    CHECK(y[1] == (rows ? 2 : 1));
    spmv_tune_destroy(op);
  }
}

int main(void) {
  CHECK(*spmv_tune_last_error() == 0);
  CHECK(strcmp(spmv_tune_version(), PACKAGE_VERSION) == 0);
  test_matrices();
  test_options();
  test_calls();
  test_empty_matrices();
}
