// Conjugate gradients on the CPU, for the 5-point Laplacian on a square grid.
//   cc cg.c $(pkg-config --cflags --libs spmv_tune) -Wl,-rpath,PREFIX/lib -o cg
#include <spmv_tune.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 100, N = SIDE * SIDE };

static int32_t offsets[N + 1], columns[5 * N];
static double values[5 * N], x[N], r[N], p[N], ap[N];

static void check(spmv_tune_status status) {
  if (status != SPMV_TUNE_OK) {
    fprintf(stderr, "%s\n", spmv_tune_last_error());
    exit(1);
  }
}

static void add_entry(int row, int column, double value) {
  int entry = offsets[row + 1]++;
  columns[entry] = column;
  values[entry] = value;
}

static double dot(const double* a, const double* b) {
  double sum = 0;
  for (int i = 0; i < N; i++) sum += a[i] * b[i];
  return sum;
}

int main(void) {
  for (int i = 0; i < N; i++) {
    offsets[i + 1] = offsets[i];
    add_entry(i, i, 4);
    if (i % SIDE > 0) add_entry(i, i - 1, -1);
    if (i % SIDE < SIDE - 1) add_entry(i, i + 1, -1);
    if (i >= SIDE) add_entry(i, i - SIDE, -1);
    if (i < N - SIDE) add_entry(i, i + SIDE, -1);
    r[i] = p[i] = 1;
  }

  spmv_tune_csr a = {.rows = N, .cols = N, .offsets = offsets, .columns = columns, .values = values};
  spmv_tune_options options = {.budget = 1};
  spmv_tune_operator* op;
  check(spmv_tune_create(&op, &a, &options));
  printf("%s%s\n", spmv_tune_notes(op), spmv_tune_graph(op));

  const double one = 1, zero = 0, goal = 1e-20 * N;
  double rr = dot(r, r);
  int steps = 0;
  for (; rr > goal && steps < 10 * SIDE; steps++) {
    check(spmv_tune_apply(op, SPMV_TUNE_PLAIN, &one, p, &zero, ap, NULL));
    double length = rr / dot(p, ap);
    for (int i = 0; i < N; i++) {
      x[i] += length * p[i];
      r[i] -= length * ap[i];
    }
    double next = dot(r, r);
    for (int i = 0; i < N; i++) p[i] = r[i] + next / rr * p[i];
    rr = next;
  }
  spmv_tune_destroy(op);
  printf("%d steps; x in the middle is %.4f\n", steps, x[N / 2 + SIDE / 2]);
  return rr <= goal ? 0 : 1;
}
