// -mat_type aijspmvtunecuda: PETSc's cuSPARSE matrices.
//
// PETSc's CUDA code tests for its own type names, so ours is another name for `aijcusparse`. We wrap each way in which
// a matrix gets that type's operations. That also reaches the blocks of MPI matrices, and the levels of a multigrid.
#include <petscdevice.h>
#include <string.h>

#include "plugin.h"

#if defined(PETSC_HAVE_CUDA)

// That of PETSc's vector operations.
static PetscErrorCode current_stream(void** stream) {
  PetscDeviceContext context;
  void* handle;

  PetscFunctionBegin;
  PetscCall(PetscDeviceContextGetCurrentContext(&context));
  PetscCall(PetscDeviceContextGetStreamHandle(context, &handle));
  *stream = *(void**)handle;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode choose_device(Mat A, spmv_tune_options* options) {
  const PetscScalar* values;
  PetscDeviceContext context;
  PetscDevice device;
  PetscInt number;

  PetscFunctionBegin;
  // PETSc's own product would have brought its copy on the GPU up to date, and its other operations may count on that.
  PetscCall(MatSeqAIJCUSPARSEGetArrayRead(A, &values));
  PetscCall(MatSeqAIJCUSPARSERestoreArrayRead(A, &values));

  PetscCall(PetscDeviceContextGetCurrentContext(&context));
  PetscCall(PetscDeviceContextGetDevice(context, &device));
  PetscCall(PetscDeviceGetDeviceId(device, &number));
  options->device = SPMV_TUNE_CUDA;
  options->gpu = (int32_t)number;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode apply(spmv_tune_operator* op, Vec x, PetscScalar beta, Vec y, PetscLogDouble flops,
                            spmv_tune_status* status) {
  const PetscScalar *x_array, one = 1;
  PetscScalar* y_array;
  void* stream;

  PetscFunctionBegin;
  PetscCall(current_stream(&stream));
  PetscCall(VecCUDAGetArrayRead(x, &x_array));
  PetscCall(beta == 0 ? VecCUDAGetArrayWrite(y, &y_array) : VecCUDAGetArray(y, &y_array));
  PetscCall(PetscLogGpuTimeBegin());
  *status = spmv_tune_apply(op, SPMV_TUNE_PLAIN, &one, x_array, &beta, y_array, stream);
  PetscCall(PetscLogGpuTimeEnd());
  PetscCall(beta == 0 ? VecCUDARestoreArrayWrite(y, &y_array) : VecCUDARestoreArray(y, &y_array));
  PetscCall(VecCUDARestoreArrayRead(x, &x_array));
  PetscCall(PetscLogGpuFlops(flops));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode update(spmv_tune_operator* op, Mat A, spmv_tune_status* status) {
  const PetscScalar* values;
  void* stream;

  PetscFunctionBegin;
  PetscCall(current_stream(&stream));
  PetscCall(MatSeqAIJCUSPARSEGetArrayRead(A, &values));
  *status = spmv_tune_update(op, values, stream);
  PetscCall(MatSeqAIJCUSPARSERestoreArrayRead(A, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

// The estimates are those of the stencil in docs/petsc.md, on an H100.
static Backend cuda = {.set_up = 0.3,
                       .set_up_per_entry = 40e-9,
                       .saving = 3e-6,
                       .saving_per_entry = 0.4e-12 * sizeof(PetscScalar),
                       .choose_device = choose_device,
                       .apply = apply,
                       .update = update};

static PetscErrorCode mult(Mat A, Vec x, Vec z) { return multiply(&cuda, A, PETSC_FALSE, x, NULL, z); }
static PetscErrorCode mult_add(Mat A, Vec x, Vec y, Vec z) { return multiply(&cuda, A, PETSC_FALSE, x, y, z); }
static PetscErrorCode mult_transpose(Mat A, Vec x, Vec z) { return multiply(&cuda, A, PETSC_TRUE, x, NULL, z); }
static PetscErrorCode mult_transpose_add(Mat A, Vec x, Vec y, Vec z) { return multiply(&cuda, A, PETSC_TRUE, x, y, z); }

static PetscErrorCode duplicate(Mat A, MatDuplicateOption option, Mat* copy);
static PetscErrorCode bind_to_cpu(Mat A, PetscBool is_bound);

// PETSc has just given the matrix cuSPARSE's products.
static void replace_operations(Mat A) {
  if (A->factortype != MAT_FACTOR_NONE || A->boundtocpu) return;
  if (!cuda.petsc.mult) cuda.petsc = *A->ops;
  A->ops->mult = mult;
  A->ops->multadd = mult_add;
  A->ops->multtranspose = mult_transpose;
  A->ops->multtransposeadd = mult_transpose_add;
  A->ops->duplicate = duplicate;
  A->ops->bindtocpu = bind_to_cpu;
}

static PetscErrorCode duplicate(Mat A, MatDuplicateOption option, Mat* copy) {
  PetscFunctionBegin;
  PetscCall(cuda.petsc.duplicate(A, option, copy));
  replace_operations(*copy);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode bind_to_cpu(Mat A, PetscBool is_bound) {
  PetscFunctionBegin;
  PetscCall(cuda.petsc.bindtocpu(A, is_bound));
  replace_operations(A);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const char CONVERTER[] = "MatConvert_seqaij_seqaijcusparse_C";
static PetscErrorCode (*petsc_create_on_host)(Mat), (*petsc_create_on_gpu)(Mat);
static PetscErrorCode (*petsc_convert)(Mat, MatType, MatReuse, Mat*);

static PetscErrorCode convert(Mat A, MatType type, MatReuse reuse, Mat* converted) {
  PetscFunctionBegin;
  PetscCall(petsc_convert(A, type, reuse, converted));
  replace_operations(*converted);
  PetscFunctionReturn(PETSC_SUCCESS);
}

// An assembled matrix goes to the GPU through a converter that it has carried since its creation.
static PetscErrorCode create_on_host(Mat A) {
  PetscFunctionBegin;
  PetscCall(petsc_create_on_host(A));
  PetscCall(PetscObjectQueryFunction((PetscObject)A, CONVERTER, &petsc_convert));
  PetscCall(PetscObjectComposeFunction((PetscObject)A, CONVERTER, convert));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode create_on_gpu(Mat A) {
  PetscFunctionBegin;
  PetscCall(petsc_create_on_gpu(A));
  replace_operations(A);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode register_cuda(void) {
  static const char NAME[] = "aijspmvtunecuda";
  char* options;

  PetscFunctionBegin;
  // A constructor cannot tell by which name it was called. A run that does not ask for ours keeps cuSPARSE's products.
  PetscCall(PetscOptionsGetAll(NULL, &options));
  int is_asked_for = strstr(options, NAME) != NULL;
  PetscCall(PetscFree(options));
  if (!is_asked_for) PetscFunctionReturn(PETSC_SUCCESS);

  PetscCall(PetscFunctionListFind(MatList, MATSEQAIJ, &petsc_create_on_host));
  PetscCall(PetscFunctionListFind(MatList, MATSEQAIJCUSPARSE, &petsc_create_on_gpu));
  PetscCall(MatRegister(MATSEQAIJ, create_on_host));
  PetscCall(MatRegister(MATSEQAIJCUSPARSE, create_on_gpu));
  PetscCall(MatRegisterRootName(NAME, MATSEQAIJCUSPARSE, MATMPIAIJCUSPARSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#else

PetscErrorCode register_cuda(void) { return PETSC_SUCCESS; }

#endif
