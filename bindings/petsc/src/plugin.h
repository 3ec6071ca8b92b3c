// What the plug-in's files share.
//
// A served matrix keeps its PETSc type and its entries. Only four of its operations are replaced, so preconditioners,
// factorizations and conversions see nothing new. An MPI matrix calls those of its two sequential blocks.
#ifndef PLUGIN_H
#define PLUGIN_H

#include <petsc/private/matimpl.h>
#include <spmv_tune.h>

#if PETSC_VERSION_LT(3, 19, 0)
#define PETSC_SUCCESS 0
#endif

#if defined(PETSC_USE_REAL_DOUBLE)
#define VALUE_TYPE (PetscDefined(USE_COMPLEX) ? SPMV_TUNE_C64 : SPMV_TUNE_F64)
#elif defined(PETSC_USE_REAL_SINGLE)
#define VALUE_TYPE (PetscDefined(USE_COMPLEX) ? SPMV_TUNE_C32 : SPMV_TUNE_F32)
#else
#error "spmv-tune needs a PETSc of single or double precision"
#endif
#define INDEX_TYPE (sizeof(PetscInt) == 8 ? SPMV_TUNE_I64 : SPMV_TUNE_I32)

// The command line's -spmv_tune_* options.
typedef struct {
  spmv_tune_options options;
  // The products that PETSc makes before a set-up, or PETSC_DECIDE.
  PetscInt after;
  PetscBool view;
} Settings;

extern Settings settings;
extern PetscLogEvent set_up_event, update_event;

// One of PETSc's matrix types, and how we multiply where its vectors are.
typedef struct {
  // Estimates, in seconds: of a set-up, and of what each of our products then saves.
  double set_up, set_up_per_entry, saving, saving_per_entry;
  // Only there does a product end before its call does, and may a program write to a matrix's values unseen.
  PetscBool is_host;
  // Says where an operator for this matrix runs.
  PetscErrorCode (*choose_device)(Mat A, spmv_tune_options* options);
  // y = A*x + beta*y.
  PetscErrorCode (*apply)(spmv_tune_operator* op, Vec x, PetscScalar beta, Vec y, PetscLogDouble flops,
                          spmv_tune_status* status);
  PetscErrorCode (*update)(spmv_tune_operator* op, Mat A, spmv_tune_status* status);
  // The operations as they were before we replaced them.
  struct _MatOps petsc;
} Backend;

// z = A*x + y, or the same with A's transpose, by our product or else by PETSc's. y may be NULL, or z.
PetscErrorCode multiply(const Backend* backend, Mat A, PetscBool transposed, Vec x, Vec y, Vec z);
// For a change that the matrix's object state does not show.
PetscErrorCode notice_new_values(Mat A);
// Ends the service of the matrices that the program has not destroyed.
PetscErrorCode release_all_blocks(void);

PetscErrorCode register_host(void);
PetscErrorCode register_cuda(void);

#endif
