// Two complex exports in one program: `updates FREE_BIN FIXED_BIN`. The first has an adjoint and takes new values.
#include <cassert>
#include <vector>

#include "fixed_spmv.h"
#include "free_spmv.h"

constexpr int ROWS = FREE_SPMV_ROWS, COLS = FREE_SPMV_COLS;
constexpr double2 ONE{1, 0}, ZERO{0, 0};
using Dense = std::vector<std::vector<double2>>;

// The emulator's device memory is the host's.
double2* new_vector(int length) {
  void* vector;
  cudaMalloc(&vector, length * sizeof(double2));
  return static_cast<double2*>(vector);
}

// An operator's columns, as its products with unit vectors show them.
template <class Operator, class Apply> Dense columns_of(Operator* a, Apply apply, int rows, int cols) {
  double2 *x = new_vector(cols), *y = new_vector(rows);
  Dense columns;
  for (int col = 0; col < cols; ++col) {
    for (int i = 0; i < cols; ++i) x[i] = i == col ? ONE : ZERO;
    assert(apply(a, ONE, x, ZERO, y, nullptr) == 0);
    columns.emplace_back(y, y + rows);
  }
  return columns;
}

int main(int, char** argv) {
  free_spmv_operator* a;
  fixed_spmv_operator* fixed;
  assert(free_spmv_create(&a, argv[2]) == FREE_SPMV_BAD_FILE && !a);
  assert(free_spmv_create(&a, argv[1]) == FREE_SPMV_OK && fixed_spmv_create(&fixed, argv[2]) == FIXED_SPMV_OK);

  // The same pattern with every row backwards, and with values that name their places.
  const Dense old = columns_of(fixed, fixed_spmv_apply, ROWS, COLS);
  std::vector<int32_t> offsets{0}, columns;
  double2* values = new_vector(FREE_SPMV_NNZ);
  const auto fresh = [&](int row, int col) { return old[col][row].x ? double2{1.0 + row, 1.0 + col} : ZERO; };
  for (int row = 0; row < ROWS; ++row) {
    for (int col = COLS - 1; col >= 0; --col)
      if (old[col][row].x) values[columns.size()] = fresh(row, col), columns.push_back(col);
    offsets.push_back(columns.size());
  }

  assert(free_spmv_apply(a, ONE, values, ZERO, values + 1, nullptr) == FREE_SPMV_BAD_ARGUMENT);
  assert(fixed_spmv_apply_adjoint(fixed, ONE, values, ZERO, values, nullptr) == FIXED_SPMV_NO_ADJOINT);
  assert(fixed_spmv_update(fixed, values, nullptr) == FIXED_SPMV_FIXED_VALUES);
  assert(free_spmv_update(a, values, nullptr) == FREE_SPMV_NO_PATTERN);
  assert(free_spmv_set_pattern(a, ROWS, offsets.data(), columns.data()) == FREE_SPMV_OK);
  assert(free_spmv_set_pattern(a, ROWS - 1, offsets.data(), columns.data()) == FREE_SPMV_OTHER_PATTERN);
  ++columns.back();
  assert(free_spmv_set_pattern(a, ROWS, offsets.data(), columns.data()) == FREE_SPMV_OTHER_PATTERN);
  assert(free_spmv_update(a, values, nullptr) == FREE_SPMV_OK);

  const Dense now = columns_of(a, free_spmv_apply, ROWS, COLS);
  const Dense adjoint = columns_of(a, free_spmv_apply_adjoint, COLS, ROWS);
  for (int row = 0; row < ROWS; ++row)
    for (int col = 0; col < COLS; ++col) {
      const double2 want = fresh(row, col);
      assert(now[col][row].x == want.x && now[col][row].y == want.y);
      assert(adjoint[row][col].x == want.x && adjoint[row][col].y == -want.y);
    }
  free_spmv_destroy(a);
  fixed_spmv_destroy(fixed);
}
