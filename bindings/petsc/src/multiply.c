// One product: ours if the matrix has an operator with its current values, or can get one, and otherwise PETSc's.
#include <petsctime.h>

#include "block.h"

// It stays with PETSc until its values change, and has then been used as often again.
static PetscErrorCode refuse(Direction* direction, Mat A) {
  PetscFunctionBegin;
  PetscCall(PetscInfo(A, "spmv-tune leaves the matrix to PETSc: %s\n", spmv_tune_last_error()));
  PetscCall(set_outcome(direction, spmv_tune_last_error()));
  PetscCall(drop_operator(direction));
  direction->refused = PETSC_TRUE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode set_up(Block* block, Mat A, PetscBool transposed) {
  Direction* direction = &block->directions[transposed];
  spmv_tune_options options = settings.options;
  const PetscInt *offsets, *columns;
  const PetscScalar* values;
  PetscInt rows;
  PetscBool done;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(set_up_event, A, 0, 0, 0));
  // An operator for fixed values needs less memory, and may store them in fewer bytes.
  options.changing_values = block->values_change;
  PetscCall(block->backend->choose_device(A, &options));
  PetscCall(MatGetRowIJ(A, 0, PETSC_FALSE, PETSC_FALSE, &rows, &offsets, &columns, &done));
  PetscCheck(done, PETSC_COMM_SELF, PETSC_ERR_PLIB, "An AIJ matrix did not give its rows");
  PetscCall(MatSeqAIJGetArrayRead(A, &values));
  spmv_tune_csr csr = {.rows = rows,
                       .cols = block->cols,
                       .offsets = offsets,
                       .columns = columns,
                       .values = values,
                       .offset_type = INDEX_TYPE,
                       .column_type = INDEX_TYPE,
                       .value_type = VALUE_TYPE,
                       .transposed = transposed};
  // A search fills y with NaN on purpose.
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_OFF));
  spmv_tune_status status = spmv_tune_create(&direction->op, &csr, &options);
  PetscCall(PetscFPTrapPop());
  PetscCall(MatSeqAIJRestoreArrayRead(A, &values));
  PetscCall(MatRestoreRowIJ(A, 0, PETSC_FALSE, PETSC_FALSE, &rows, &offsets, &columns, &done));

  direction->takes_updates = block->values_change;
  direction->has_old_values = PETSC_FALSE;
  PetscCall(status == SPMV_TUNE_OK ? set_outcome(direction, spmv_tune_graph(direction->op)) : refuse(direction, A));
  PetscCall(PetscLogEventEnd(set_up_event, A, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode update(const Backend* backend, Direction* direction, Mat A) {
  spmv_tune_status status;

  PetscFunctionBegin;
  PetscCall(PetscLogEventBegin(update_event, A, 0, 0, 0));
  PetscCall(backend->update(direction->op, A, &status));
  direction->has_old_values = PETSC_FALSE;
  if (status != SPMV_TUNE_OK) PetscCall(refuse(direction, A));
  PetscCall(PetscLogEventEnd(update_event, A, 0, 0, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode our_product(Block* block, Direction* direction, Vec x, Vec y, Vec z, PetscBool* served) {
  spmv_tune_status status;
  PetscInt size;

  PetscFunctionBegin;
  // In a block of an MPI matrix the vectors are parallel, and only their local parts count.
  if (y && y != z) PetscCall(VecCopy(y, z));
  PetscCall(VecGetLocalSize(z, &size));
  PetscLogDouble flops = PetscMax(2 * (PetscLogDouble)block->entries - (y ? 0 : size), 0);
  PetscCall(block->backend->apply(direction->op, x, y ? 1 : 0, z, flops, &status));
  // Vectors that overlap or are misaligned are refused before anything is written.
  PetscCheck(status == SPMV_TUNE_OK || status == SPMV_TUNE_BAD_ARGUMENT, PETSC_COMM_SELF, PETSC_ERR_LIB,
             "spmv-tune: %s", spmv_tune_last_error());
  *served = status == SPMV_TUNE_OK ? PETSC_TRUE : PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode petsc_product(const struct _MatOps* ops, Mat A, PetscBool transposed, Vec x, Vec y, Vec z) {
  if (transposed) return y ? ops->multtransposeadd(A, x, y, z) : ops->multtranspose(A, x, z);
  return y ? ops->multadd(A, x, y, z) : ops->mult(A, x, z);
}

// Compares PETSc's last products with our first, and gives the matrix back if ours are slower.
static PetscErrorCode judge(const Block* block, Direction* direction, PetscBool served, double seconds) {
  Trial* trial = &direction->trial;

  PetscFunctionBegin;
  if (!direction->op) {
    int starts = block->products_before_set_up - direction->usage.products >= TRIAL_PRODUCTS - 1 || trial->petsc == 0;
    trial->petsc = starts ? seconds : PetscMin(trial->petsc, seconds);
  } else if (served) {
    trial->ours = direction->served_by_op == 1 ? seconds : PetscMin(trial->ours, seconds);
    if (direction->served_by_op == TRIAL_PRODUCTS && has_lost(trial)) {
      PetscCall(drop_operator(direction));
      PetscCall(set_outcome(direction, "PETSc's product was faster"));
      direction->declined = PETSC_TRUE;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode multiply(const Backend* backend, Mat A, PetscBool transposed, Vec x, Vec y, Vec z) {
  Block* block;
  PetscBool served = PETSC_FALSE;
  PetscLogDouble start, end;

  PetscFunctionBegin;
  PetscCall(current_block(backend, A, &block));
  Direction* direction = &block->directions[transposed];
  if (direction->op) {
    if (direction->has_old_values && update_pays(&direction->usage)) PetscCall(update(backend, direction, A));
  } else if (!direction->declined && !direction->refused) {
    if (direction->usage.products >= block->products_before_set_up) PetscCall(set_up(block, A, transposed));
  }

  PetscCall(PetscTime(&start));
  if (direction->op && !direction->has_old_values) PetscCall(our_product(block, direction, x, y, z, &served));
  if (!served) PetscCall(petsc_product(&backend->petsc, A, transposed, x, y, z));
  PetscCall(PetscTime(&end));

  count_product(&direction->usage);
  direction->products++;
  direction->served += served;
  direction->served_by_op += served;
  int may_use_clock = backend->is_host && settings.after == PETSC_DECIDE && !settings.options.deterministic;
  if (may_use_clock) PetscCall(judge(block, direction, served, end - start));
  PetscFunctionReturn(PETSC_SUCCESS);
}
