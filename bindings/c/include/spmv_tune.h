/* spmv-tune: y = alpha*A*x + beta*y for a sparse matrix A, on an NVIDIA GPU or on the CPU. For C99 and C++.
 *
 * In every struct a zeroed field means the default, so start from `= {0}` or from designated initializers.
 * Any thread may call any function. Calls on one operator take turns.
 *
 * cbindgen writes this file from the library's source. */

#ifndef SPMV_TUNE_H
#define SPMV_TUNE_H

#include <stdint.h>

// A matrix, packed for its kernel and held on a device.
typedef struct spmv_tune_operator spmv_tune_operator;

// How a call ended: `SPMV_TUNE_OK`, or one of the failures that follow it below. `spmv_tune_last_error` says more.
typedef int32_t spmv_tune_status;

// The type of an array's items: one of `SPMV_TUNE_I32` to `SPMV_TUNE_BF16`, below.
typedef int32_t spmv_tune_type;

// Where arrays lie: `SPMV_TUNE_HOST_MEMORY` or `SPMV_TUNE_DEVICE_MEMORY`.
typedef int32_t spmv_tune_memory;

// A sparse matrix in CSR form. The columns of a row may come in any order, and duplicates are summed.
typedef struct spmv_tune_csr {
  // Below 2^31.
  int64_t rows;
  // Below 2^31.
  int64_t cols;
  // `rows + 1` integers. Row `r` has the entries from `offsets[r]` up to, but without, `offsets[r + 1]`.
  const void *offsets;
  // The column of each entry.
  const void *columns;
  // The value of each entry. All must be finite.
  const void *values;
  // `SPMV_TUNE_I32`, the default, or `SPMV_TUNE_I64`.
  spmv_tune_type offset_type;
  // The same choice.
  spmv_tune_type column_type;
  // `SPMV_TUNE_F64`, the default, `SPMV_TUNE_F32`, `SPMV_TUNE_C32` or `SPMV_TUNE_C64`.
  spmv_tune_type value_type;
  // 1 if offsets and columns count from 1, as in Fortran.
  int32_t index_base;
  // If not 0, A is the transpose of the matrix that this struct describes. That is how to pass CSC arrays.
  int32_t transposed;
  // Where the three arrays lie.
  spmv_tune_memory memory;
  // The length of `columns` and of `values`. Device arrays need it. On the host, the last offset gives it.
  int64_t entries;
  // Device arrays are read after the work so far on this `cudaStream_t`.
  void *stream;
  // For later releases. It must be zero.
  int64_t reserved[6];
} spmv_tune_csr;

// Where an operator runs: `SPMV_TUNE_DEVICE_OF_ARRAYS`, `SPMV_TUNE_CPU` or `SPMV_TUNE_CUDA`. Its vectors and its new
// values lie there too.
typedef int32_t spmv_tune_device;

// How the dense matrices X and Y lie in memory: `SPMV_TUNE_ROW_MAJOR` or `SPMV_TUNE_COLUMN_MAJOR`. Each of their
// columns is one vector.
typedef int32_t spmv_tune_order;

// How an operator is made. A switch is on if it is not 0.
typedef struct spmv_tune_options {
  // The seconds to search for, for A and for its adjoint each. By default there is no search.
  double budget;
  // The path of a plan for A, from `spmv_tune_save_plan` or `spmv-tune tune --plan`. It replaces A's search.
  const char *plan;
  // The same for the adjoint. It turns `adjoint` on.
  const char *adjoint_plan;
  // The `spmv-tune` program of this release, as a path or as a name in `PATH`. A search then runs in a worker
  // process, where a candidate that faults costs only itself. By default it runs in this process.
  const char *worker;
  spmv_tune_device device;
  // For `SPMV_TUNE_CUDA`, as `cudaSetDevice` counts.
  int32_t gpu;
  // For packing, compiling and products on the CPU. By default there is one for each core.
  int32_t threads;
  // Switch: allows `SPMV_TUNE_ADJOINT`.
  int32_t adjoint;
  // Switch: allows `SPMV_TUNE_TRANSPOSE`. That of a complex matrix gets no search, and keeps a copy on the host.
  int32_t transpose;
  // Switch: tunes for the pattern alone, which allows `spmv_tune_update`.
  int32_t changing_values;
  // Switch: allows only kernels that give the same bits on every run.
  int32_t deterministic;
  // Switch: uses the plans and kernels that the command keeps on disk, and adds to them.
  int32_t use_cache;
  // `SPMV_TUNE_F32`, `SPMV_TUNE_F16` or `SPMV_TUNE_BF16` rounds the values to that type. Vectors and sums keep theirs.
  spmv_tune_type stored;
  // The number of vectors to be fast for, up to 1024. By default it is the plan's, or 1. Any other still works.
  int32_t vectors;
  // How those vectors lie.
  spmv_tune_order order;
  // For later releases. It must be zero.
  int64_t reserved[10];
} spmv_tune_options;

// Which matrix a product takes: `SPMV_TUNE_PLAIN`, `SPMV_TUNE_ADJOINT` or `SPMV_TUNE_TRANSPOSE`.
typedef int32_t spmv_tune_operation;

// The X and Y of a product with several vectors.
typedef struct spmv_tune_vectors {
  // How many vectors each has. With 0, a product does nothing.
  int32_t count;
  spmv_tune_order order;
  // The numbers from one row of X to the next if the order is by row, and otherwise from one vector to the next.
  // By default there are no gaps.
  int64_t x_leading;
  // The same for Y.
  int64_t y_leading;
  // For later releases. It must be zero.
  int64_t reserved[2];
} spmv_tune_vectors;

#define SPMV_TUNE_HOST_MEMORY 0

// On a GPU, in its primary context, which the CUDA runtime uses too.
#define SPMV_TUNE_DEVICE_MEMORY 1

// The CPU for arrays on the host, and otherwise the GPU that holds them.
#define SPMV_TUNE_DEVICE_OF_ARRAYS 0

#define SPMV_TUNE_CPU 1

// The GPU with the number `gpu`.
#define SPMV_TUNE_CUDA 2

#define SPMV_TUNE_OK 0

// A pointer, a field or the matrix is not what the call needs.
#define SPMV_TUNE_BAD_ARGUMENT 1

// A plan cannot be read or written.
#define SPMV_TUNE_BAD_PLAN 2

// The operator was not made for this: it has no adjoint, or takes no new values.
#define SPMV_TUNE_UNSUPPORTED 3

// The host or the GPU lacks the memory.
#define SPMV_TUNE_OUT_OF_MEMORY 4

// The GPU, NVRTC or the worker is missing, or failed.
#define SPMV_TUNE_DEVICE_ERROR 5

// A bug in spmv-tune. The operator can only be destroyed.
#define SPMV_TUNE_INTERNAL_ERROR 6

#define SPMV_TUNE_I32 1

#define SPMV_TUNE_I64 2

#define SPMV_TUNE_F32 3

#define SPMV_TUNE_F64 4

// Two floats, as in `float _Complex`, `std::complex<float>` and `cuFloatComplex`.
#define SPMV_TUNE_C32 5

// Two doubles.
#define SPMV_TUNE_C64 6

// Only for `stored`.
#define SPMV_TUNE_F16 7

// Only for `stored`.
#define SPMV_TUNE_BF16 8

// A.
#define SPMV_TUNE_PLAIN 0

// The transpose of A, conjugated if it is complex. It needs the option `adjoint`.
#define SPMV_TUNE_ADJOINT 1

// The transpose of A, never conjugated. It needs the option `transpose`. For a real matrix the two are the same.
#define SPMV_TUNE_TRANSPOSE 2

// Row after row, as in C.
#define SPMV_TUNE_ROW_MAJOR 0

// Vector after vector, as in Fortran.
#define SPMV_TUNE_COLUMN_MAJOR 1

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Makes an operator for the matrix `a`, which it copies. `options` may be NULL. On failure `*op` is NULL.
//
// With a budget it searches for the fastest kernel, and with a plan it follows that. With neither it times nothing,
// and takes the cache's plan, if the cache is on and has one, or else a predicted one.
spmv_tune_status spmv_tune_create(struct spmv_tune_operator **op,
                                  const struct spmv_tune_csr *a,
                                  const struct spmv_tune_options *options);

// Waits for the operator's work on a GPU, ends its threads and frees it. NULL is allowed.
void spmv_tune_destroy(struct spmv_tune_operator *op);

// Computes y = alpha*A*x + beta*y, or the same with A's adjoint or transpose. When beta is 0, y is not read.
//
// All four are of the matrix's value type. `alpha` and `beta` are on the host. `x` and `y` are where the operator runs,
// and do not overlap. On a GPU the product is enqueued on `stream`, a `cudaStream_t`, with no allocation and no wait,
// so a CUDA graph can capture it. The CPU ignores `stream`.
spmv_tune_status spmv_tune_apply(struct spmv_tune_operator *op,
                                 spmv_tune_operation operation,
                                 const void *alpha,
                                 const void *x,
                                 const void *beta,
                                 void *y,
                                 void *stream);

// Like `spmv_tune_apply`, for Y = alpha*A*X + beta*Y. The gaps that a leading dimension leaves in Y are not written.
//
// Unless the operator was made or prepared for these vectors, the first call may compile and allocate.
spmv_tune_status spmv_tune_apply_vectors(struct spmv_tune_operator *op,
                                         spmv_tune_operation operation,
                                         const struct spmv_tune_vectors *vectors,
                                         const void *alpha,
                                         const void *x,
                                         const void *beta,
                                         void *y,
                                         void *stream);

// Compiles and allocates now what the first product with these vectors otherwise would.
spmv_tune_status spmv_tune_prepare_vectors(struct spmv_tune_operator *op,
                                           spmv_tune_operation operation,
                                           const struct spmv_tune_vectors *vectors);

// Gives A, its adjoint and its transpose new values. The operator must have been made with `changing_values`.
//
// `values` is where the operator runs, and has the length and the order of the array that it was made from. On a GPU
// the update is enqueued on `stream` as a product is, and the array must live until it has run.
// Unlike the first values, they are not checked to be finite.
spmv_tune_status spmv_tune_update(struct spmv_tune_operator *op, const void *values, void *stream);

// Writes the plan of an operation to a file, for `plan` or `adjoint_plan` in a later run.
spmv_tune_status spmv_tune_save_plan(const struct spmv_tune_operator *op,
                                     spmv_tune_operation operation,
                                     const char *path);

// The graph of A's plan, as one line of text that lives as long as the operator. For NULL it is empty.
const char *spmv_tune_graph(const struct spmv_tune_operator *op);

// What a person may want to know of how the operator was made, such as that its plan was tuned for another matrix.
// Each note is a line. The text lives as long as the operator. For NULL it is empty.
const char *spmv_tune_notes(const struct spmv_tune_operator *op);

// Why this thread's last failed call failed. The text lasts until its next failure, and its wording may change.
const char *spmv_tune_last_error(void);

// The library's release, such as "0.2.0".
const char *spmv_tune_version(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SPMV_TUNE_H */
