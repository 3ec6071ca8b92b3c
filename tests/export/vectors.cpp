// An export of floats for several vectors, with other counts and with gaps: `vectors MATRIX_BIN`.
#include <cassert>
#include <cmath>

#include "spmv.h"

constexpr int ROWS = SPMV_ROWS, COLS = SPMV_COLS;
constexpr float OLD = 7;

// The emulator's device memory is the host's.
struct Dense {
  int leading, size;
  float* numbers;

  Dense(int rows, int count, int gap)
      : leading((SPMV_ROW_MAJOR ? count : rows) + gap), size(leading * (SPMV_ROW_MAJOR ? rows : count)) {
    cudaMalloc(reinterpret_cast<void**>(&numbers), size * sizeof(float));
    for (int i = 0; i < size; ++i) numbers[i] = OLD;
  }

  float& at(int row, int vector) { return numbers[SPMV_ROW_MAJOR ? row * leading + vector : vector * leading + row]; }
};

// Each vector of Y must be what the product with one vector gives, and the gaps must stay.
void compare(spmv_operator* a, int count, int gap) {
  Dense x(COLS, count, gap), y(ROWS, count, 2 * gap), one_x(COLS, 1, 0), one_y(ROWS, 1, 0);
  for (int row = 0; row < COLS; ++row)
    for (int vector = 0; vector < count; ++vector) x.at(row, vector) = 1 + (row * 7 + vector * 13) % 31;
  assert(spmv_apply_vectors(a, count, 2, x.numbers, x.leading, 3, y.numbers, y.leading, nullptr) == SPMV_OK);
  for (int vector = 0; vector < count; ++vector) {
    for (int row = 0; row < COLS; ++row) one_x.at(row, 0) = x.at(row, vector);
    assert(spmv_apply(a, 2, one_x.numbers, 0, one_y.numbers, nullptr) == SPMV_OK);
    for (int row = 0; row < ROWS; ++row) {
      assert(std::abs(y.at(row, vector) / (one_y.at(row, 0) + 3 * OLD) - 1) < 1e-5);
      y.at(row, vector) = OLD;
    }
  }
  for (int i = 0; i < y.size; ++i) assert(y.numbers[i] == OLD);
}

int main(int, char** argv) {
  spmv_operator* a;
  assert(spmv_create(&a, argv[1]) == SPMV_OK);
  compare(a, 1, 0);
  compare(a, 3, 1);
  compare(a, SPMV_VECTORS, 4);
  compare(a, 2 * SPMV_VECTORS + 4, 0);

  Dense x(COLS, 4, 0), y(ROWS, 4, 0);
  const auto status = [&](int count, int64_t x_leading, float* to) {
    return spmv_apply_vectors(a, count, 1, x.numbers, x_leading, 0, to, y.leading, nullptr);
  };
  assert(status(0, x.leading, y.numbers) == SPMV_OK && y.numbers[0] == OLD);
  assert(status(-1, x.leading, y.numbers) == SPMV_BAD_ARGUMENT);
  assert(status(4, x.leading - 1, y.numbers) == SPMV_BAD_ARGUMENT);
  assert(status(4, SPMV_MOST_LEADING + 1, y.numbers) == SPMV_BAD_ARGUMENT);
  assert(status(4, x.leading, x.numbers + x.size - 1) == SPMV_BAD_ARGUMENT);
  assert(spmv_apply_adjoint_vectors(a, 4, 1, y.numbers, y.leading, 0, x.numbers, x.leading, nullptr) == SPMV_NO_ADJOINT);
  spmv_destroy(a);
}
