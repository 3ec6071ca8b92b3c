// -mat_seqaij_type spmvtune: PETSc's AIJ matrices on the CPU.
#include "plugin.h"

static PetscErrorCode choose_device(Mat A, spmv_tune_options* options) {
  (void)A;
  options->device = SPMV_TUNE_CPU;
  return PETSC_SUCCESS;
}

static PetscErrorCode apply(spmv_tune_operator* op, Vec x, PetscScalar beta, Vec y, PetscLogDouble flops,
                            spmv_tune_status* status) {
  const PetscScalar *x_array, one = 1;
  PetscScalar* y_array;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(x, &x_array));
  PetscCall(beta == 0 ? VecGetArrayWrite(y, &y_array) : VecGetArray(y, &y_array));
  *status = spmv_tune_apply(op, SPMV_TUNE_PLAIN, &one, x_array, &beta, y_array, NULL);
  PetscCall(beta == 0 ? VecRestoreArrayWrite(y, &y_array) : VecRestoreArray(y, &y_array));
  PetscCall(VecRestoreArrayRead(x, &x_array));
  PetscCall(PetscLogFlops(flops));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode update(spmv_tune_operator* op, Mat A, spmv_tune_status* status) {
  const PetscScalar* values;

  PetscFunctionBegin;
  PetscCall(MatSeqAIJGetArrayRead(A, &values));
  *status = spmv_tune_update(op, values, NULL);
  PetscCall(MatSeqAIJRestoreArrayRead(A, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

// The estimates are those of the stencil in docs/petsc.md.
static Backend host = {.set_up = 3e-3,
                       .set_up_per_entry = 40e-9,
                       .saving_per_entry = 0.2e-9,
                       .is_host = PETSC_TRUE,
                       .choose_device = choose_device,
                       .apply = apply,
                       .update = update};

static PetscErrorCode mult(Mat A, Vec x, Vec z) { return multiply(&host, A, PETSC_FALSE, x, NULL, z); }
static PetscErrorCode mult_add(Mat A, Vec x, Vec y, Vec z) { return multiply(&host, A, PETSC_FALSE, x, y, z); }
static PetscErrorCode mult_transpose(Mat A, Vec x, Vec z) { return multiply(&host, A, PETSC_TRUE, x, NULL, z); }
static PetscErrorCode mult_transpose_add(Mat A, Vec x, Vec y, Vec z) { return multiply(&host, A, PETSC_TRUE, x, y, z); }

static PetscErrorCode (*petsc_retrieve_values)(Mat);

// MatRetrieveValues changes the values, but not the object's state.
static PetscErrorCode retrieve_values(Mat A) {
  PetscFunctionBegin;
  PetscCall(petsc_retrieve_values(A));
  PetscCall(notice_new_values(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

// PETSc calls it for every new SeqAIJ matrix, and always in place.
static PetscErrorCode convert(Mat A, MatType type, MatReuse reuse, Mat* converted) {
  (void)type, (void)reuse, (void)converted;

  PetscFunctionBegin;
  if (!host.petsc.mult) {
    host.petsc = *A->ops;
    PetscCall(PetscObjectQueryFunction((PetscObject)A, "MatRetrieveValues_C", &petsc_retrieve_values));
  }
  // Another subtype, or the program, has put its own product there.
  if (A->ops->mult != host.petsc.mult) PetscFunctionReturn(PETSC_SUCCESS);

  A->ops->mult = mult;
  A->ops->multadd = mult_add;
  A->ops->multtranspose = mult_transpose;
  A->ops->multtransposeadd = mult_transpose_add;
  PetscCall(PetscObjectComposeFunction((PetscObject)A, "MatRetrieveValues_C", retrieve_values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode register_host(void) { return MatSeqAIJRegister("spmvtune", convert); }
