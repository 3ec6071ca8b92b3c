// Conjugate gradients on an exported symmetric positive definite matrix in f64. CMakeLists.txt says how to run it.
#include <thrust/device_vector.h>
#include <thrust/inner_product.h>
#include <thrust/transform.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "spmv.h"

using Vector = thrust::device_vector<double>;

void must(spmv_status status) {
  if (status == SPMV_OK) return;
  std::fprintf(stderr, "error: %s\n", spmv_status_text(status));
  std::exit(1);
}

// y = A·x, on the default stream, where Thrust works too.
void multiply(spmv_operator* a, const Vector& x, Vector& y) {
  must(spmv_apply(a, 1, x.data().get(), 0, y.data().get(), nullptr));
}

double dot(const Vector& x, const Vector& y) { return thrust::inner_product(x.begin(), x.end(), y.begin(), 0.0); }

struct Combine {
  double a, b;
  __host__ __device__ double operator()(double x, double y) const { return a * x + b * y; }
};

// y = a·x + b·y
void axpby(double a, const Vector& x, double b, Vector& y) {
  thrust::transform(x.begin(), x.end(), y.begin(), y.begin(), Combine{a, b});
}

int main(int argc, char** argv) {
  spmv_operator* a;
  must(spmv_create(&a, argc > 1 ? argv[1] : "matrix.bin"));

  const size_t n = SPMV_ROWS;
  const Vector b(n, 1.0);
  Vector x(n, 0.0), r = b, p = b, ap(n);
  double rr = dot(r, r);
  size_t steps = 0;
  for (; rr > 1e-20 * n && steps < n; ++steps) {
    multiply(a, p, ap);
    const double length = rr / dot(p, ap), before = rr;
    axpby(length, p, 1, x);
    axpby(-length, ap, 1, r);
    rr = dot(r, r);
    axpby(1, r, rr / before, p);
  }

  r = b;
  must(spmv_apply(a, -1, x.data().get(), 1, r.data().get(), nullptr));  // r = b − A·x
  const double residual = std::sqrt(dot(r, r) / n);
  std::printf("%zu steps, relative residual %.1e\n", steps, residual);
  spmv_destroy(a);
  return residual < 1e-8 ? 0 : 1;
}
