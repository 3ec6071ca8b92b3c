// Changes a matrix in every way that PETSc offers, and after each checks all its products against a dense copy.
// It is an ordinary PETSc program: the options choose the matrix's type.
#include <petscmat.h>

enum { SIZE = 90, PER_ROW = 8 };

static PetscRandom generator;

static PetscErrorCode check_close(Vec found, Vec expected, const char* step, const char* product) {
  PetscReal norm, error;

  PetscFunctionBeginUser;
  PetscCall(VecNorm(expected, NORM_2, &norm));
  PetscCall(VecAXPY(found, -1, expected));
  PetscCall(VecNorm(found, NORM_2, &error));
  PetscCheck(error <= 1000 * PETSC_MACHINE_EPSILON * norm, PETSC_COMM_WORLD, PETSC_ERR_PLIB,
             "After %s, %s is off by %g of %g", step, product, (double)error, (double)norm);
  PetscFunctionReturn(0);
}

typedef struct {
  const char* name;
  PetscBool transposes;
  PetscErrorCode (*mult)(Mat, Vec, Vec), (*mult_add)(Mat, Vec, Vec, Vec);
} Product;

static PetscErrorCode check_product(Mat A, Mat dense, Product product, const char* step) {
  Vec x, y, z, expected;

  PetscFunctionBeginUser;
  PetscCall(product.transposes ? MatCreateVecs(A, &y, &x) : MatCreateVecs(A, &x, &y));
  PetscCall(VecDuplicate(y, &z));
  PetscCall(VecDuplicate(y, &expected));
  PetscCall(VecSetRandom(x, generator));
  PetscCall(VecSetRandom(y, generator));

  PetscCall(product.mult(dense, x, expected));
  PetscCall(product.mult(A, x, z));
  PetscCall(check_close(z, expected, step, product.name));

  PetscCall(VecAXPY(expected, 1, y));
  PetscCall(product.mult_add(A, x, y, z));
  PetscCall(check_close(z, expected, step, "its sum"));
  PetscCall(product.mult_add(A, x, y, y));
  PetscCall(check_close(y, expected, step, "its sum in place"));

  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&z));
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(0);
}

static PetscErrorCode check(Mat A, const char* step) {
  const Product products[] = {
      {"MatMult", PETSC_FALSE, MatMult, MatMultAdd},
      {"MatMultTranspose", PETSC_TRUE, MatMultTranspose, MatMultTransposeAdd},
      {"MatMultHermitianTranspose", PETSC_TRUE, MatMultHermitianTranspose, MatMultHermitianTransposeAdd},
  };
  Mat dense;

  PetscFunctionBeginUser;
  PetscCall(MatConvert(A, MATDENSE, MAT_INITIAL_MATRIX, &dense));
  for (int i = 0; i < 3; i++) PetscCall(check_product(A, dense, products[i], step));
  PetscCall(MatDestroy(&dense));
  PetscFunctionReturn(0);
}

#define STEP(A, call) \
  do { \
    PetscCall(call); \
    PetscCall(check(A, #call)); \
  } while (0)

static PetscErrorCode assemble(Mat A) {
  PetscFunctionBeginUser;
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

// The entries of a row are spread over all ranks, so both blocks of an MPI matrix are served. Each shift gives a
// pattern.
static PetscErrorCode fill(Mat A, PetscInt shift) {
  PetscInt start, end, cols;
  PetscScalar value;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &start, &end));
  PetscCall(MatGetSize(A, NULL, &cols));
  for (PetscInt row = start; row < end; row++) {
    for (PetscInt k = 0; k < PER_ROW; k++) {
      PetscCall(PetscRandomGetValue(generator, &value));
      PetscCall(MatSetValue(A, row, (row + k * (11 + shift)) % cols, value, INSERT_VALUES));
    }
  }
  PetscCall(assemble(A));
  PetscFunctionReturn(0);
}

static PetscErrorCode set_one(Mat A, PetscScalar value) {
  PetscFunctionBeginUser;
  PetscCall(MatSetValue(A, 7, 7, value, INSERT_VALUES));
  PetscCall(assemble(A));
  PetscFunctionReturn(0);
}

// With no preallocation, PETSc swaps a matrix's operations during its first assembly.
static PetscErrorCode create(PetscInt cols, Mat* A) {
  PetscFunctionBeginUser;
  PetscCall(MatCreate(PETSC_COMM_WORLD, A));
  PetscCall(MatSetSizes(*A, PETSC_DECIDE, PETSC_DECIDE, SIZE, cols));
  PetscCall(MatSetFromOptions(*A));
  PetscCall(MatSetUp(*A));
  PetscCall(MatSetOption(*A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(fill(*A, 0));
  PetscFunctionReturn(0);
}

static PetscErrorCode test_new_values(void) {
  const PetscInt rows[] = {3, SIZE - 2};
  Mat A, B;
  Vec left, right;

  PetscFunctionBeginUser;
  STEP(A, create(SIZE, &A));
  PetscCall(MatCreateVecs(A, &right, &left));
  PetscCall(VecSetRandom(left, generator));
  PetscCall(VecSetRandom(right, generator));
  STEP(A, fill(A, 0));
  STEP(A, set_one(A, 5));
  STEP(A, MatScale(A, 3));
  STEP(A, MatShift(A, 2));
  STEP(A, MatDiagonalScale(A, left, right));
  STEP(A, MatDiagonalSet(A, left, ADD_VALUES));
  STEP(A, MatConjugate(A));
  STEP(A, MatSetFromOptions(A));
  STEP(B, MatDuplicate(A, MAT_COPY_VALUES, &B));
  STEP(B, fill(B, 0));
  PetscCall(check(A, "a change of its duplicate"));
  STEP(A, MatAXPY(A, 2, B, SAME_NONZERO_PATTERN));
  STEP(A, MatRealPart(A));
  STEP(A, MatCopy(B, A, SAME_NONZERO_PATTERN));

  // The plug-in's samples of the values would notice those changes. These are of one entry or one row.
  PetscCall(set_one(B, 9));
  STEP(A, MatCopy(B, A, SAME_NONZERO_PATTERN));
  PetscCall(MatZeroEntries(B));
  PetscCall(set_one(B, 4));
  STEP(A, MatAXPY(A, 2, B, SAME_NONZERO_PATTERN));
  PetscCall(VecSet(left, 1));
  PetscCall(VecSetValue(left, 7, 3, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(left));
  PetscCall(VecAssemblyEnd(left));
  STEP(A, MatDiagonalScale(A, left, NULL));

  PetscCall(MatSetOption(A, MAT_KEEP_NONZERO_PATTERN, PETSC_TRUE));
  STEP(A, MatZeroRows(A, 2, rows, 1, NULL, NULL));
  STEP(A, MatZeroRowsColumns(A, 2, rows, 2, NULL, NULL));
  STEP(A, MatBindToCPU(A, PETSC_TRUE));
  STEP(A, MatBindToCPU(A, PETSC_FALSE));
  STEP(A, MatScale(A, 2));
  STEP(A, MatZeroEntries(A));
  PetscCall(MatDestroy(&A));
  PetscCall(check(B, "the destruction of its original"));
  PetscCall(MatDestroy(&B));
  PetscCall(VecDestroy(&left));
  PetscCall(VecDestroy(&right));
  PetscFunctionReturn(0);
}

static PetscErrorCode test_new_patterns(void) {
  const PetscInt rows[] = {3, SIZE - 2};
  Mat A, B, C;

  PetscFunctionBeginUser;
  STEP(A, create(SIZE, &A));
  PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &B));
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  STEP(A, fill(A, 2));
  STEP(B, MatAXPY(B, 2, A, DIFFERENT_NONZERO_PATTERN));
  STEP(A, MatZeroRows(A, 2, rows, 1, NULL, NULL));
  STEP(C, MatMatMult(A, B, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &C));
  PetscCall(MatScale(A, 2));
  STEP(C, MatMatMult(A, B, MAT_REUSE_MATRIX, PETSC_DEFAULT, &C));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));
  PetscCall(MatDestroy(&C));

  STEP(A, create(SIZE + 13, &A));
  STEP(A, MatTranspose(A, MAT_INPLACE_MATRIX, &A));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

// The width tells these four matrices apart in -spmv_tune_view.
static PetscErrorCode test_conversions(void) {
  char type[64];
  MatType own_type;
  Mat A, B;

  PetscFunctionBeginUser;
  STEP(A, create(SIZE + 2, &A));
  PetscCall(MatGetType(A, &own_type));
  PetscCall(PetscStrncpy(type, own_type, sizeof type));
  STEP(B, MatConvert(A, MATAIJ, MAT_INITIAL_MATRIX, &B));
  STEP(B, MatSetFromOptions(B));
  STEP(A, MatConvert(A, MATBAIJ, MAT_INPLACE_MATRIX, &A));
  PetscCall(MatScale(A, 2));
  STEP(A, MatConvert(A, type, MAT_INPLACE_MATRIX, &A));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));

  PetscCall(
      MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, SIZE, SIZE + 2, PER_ROW, NULL, PER_ROW, NULL, &A));
  PetscCall(fill(A, 0));
  STEP(A, MatSetFromOptions(A));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

// These two leave the object's state as it was, so PETSc's own CUDA matrices miss them too.
static PetscErrorCode test_unannounced_values(void) {
  PetscInt offsets[SIZE + 1] = {0}, columns[SIZE];
  PetscScalar values[SIZE];
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(create(SIZE, &A));
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_LOCATIONS, PETSC_FALSE));
  PetscCall(MatStoreValues(A));
  STEP(A, set_one(A, 5));
  STEP(A, MatRetrieveValues(A));
  PetscCall(MatDestroy(&A));

  for (PetscInt row = 0; row < SIZE; row++) {
    offsets[row + 1] = row + 1;
    columns[row] = SIZE - 1 - row;
    values[row] = row;
  }
  STEP(A, MatCreateSeqAIJWithArrays(PETSC_COMM_SELF, SIZE, SIZE, offsets, columns, values, &A));
  for (PetscInt row = 0; row < SIZE; row++) values[row] += 1;
  PetscCall(check(A, "a write to the program's own array"));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(0);
}

// The library refuses such a matrix. It is never destroyed, as in many programs.
static PetscErrorCode test_value_that_is_not_finite(void) {
  PetscReal norm;
  Mat A;
  Vec x, y;

  PetscFunctionBeginUser;
  PetscCall(create(SIZE, &A));
  PetscCall(set_one(A, INFINITY));
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(VecSet(x, 1));
  PetscCall(MatMult(A, x, y));
  PetscCall(VecNorm(y, NORM_1, &norm));
  PetscCheck(PetscIsInfOrNanReal(norm), PETSC_COMM_WORLD, PETSC_ERR_PLIB, "An infinite value was lost");
  STEP(A, set_one(A, 1));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(0);
}

int main(int argc, char** argv) {
  PetscBool on_gpu;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscOptionsHasName(NULL, NULL, "-mat_type", &on_gpu));
  PetscCall(PetscRandomCreate(PETSC_COMM_SELF, &generator));
  PetscCall(test_new_values());
  PetscCall(test_new_patterns());
  PetscCall(test_conversions());
  if (!on_gpu) PetscCall(test_unannounced_values());
  PetscCall(test_value_that_is_not_finite());
  PetscCall(PetscRandomDestroy(&generator));
  PetscCall(PetscFinalize());
  return 0;
}
