// Only on a GPU: host arrays for an operator there, and an update and a product captured from the caller's stream.
#include <cuda_runtime_api.h>

#include "support.h"

#define CUDA(call) CHECK((call) == cudaSuccess)

int main(void) {
  const int32_t offsets[] = {0, 2, 3}, columns[] = {2, 0, 1};
  const double values[] = {1, 2, 3}, one = 1;
  spmv_tune_csr a = {.rows = 2, .cols = 3, .offsets = offsets, .columns = columns, .values = values};
  spmv_tune_operator* op;
  OK(spmv_tune_create(&op, &a, &(spmv_tune_options){.device = SPMV_TUNE_CUDA, .changing_values = 1}));

  void* new_values = place(SPMV_TUNE_F64, (double complex[]){4, 5, 6}, 3);
  void* x = place(SPMV_TUNE_F64, (double complex[]){1, 10, 100}, 3);
  void* y = place(SPMV_TUNE_F64, (double complex[]){0, 0}, 2);
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  CUDA(cudaDeviceSynchronize());
  CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  OK(spmv_tune_update(op, new_values, stream));
  OK(spmv_tune_apply(op, SPMV_TUNE_PLAIN, &one, x, &one, y, stream));
  CUDA(cudaStreamEndCapture(stream, &graph));
  CUDA(cudaGraphInstantiate(&executable, graph, 0));
  CUDA(cudaGraphLaunch(executable, stream));
  CUDA(cudaGraphLaunch(executable, stream));
  CUDA(cudaStreamSynchronize(stream));
  double complex sums[2];
  fetch(SPMV_TUNE_F64, y, sums, 2);
  CHECK(sums[0] == 2 * 405 && sums[1] == 2 * 60);

  CHECK(spmv_tune_apply(op, SPMV_TUNE_PLAIN, &one, x, &one, x, stream) == SPMV_TUNE_BAD_ARGUMENT);
  CHECK(spmv_tune_apply(op, SPMV_TUNE_PLAIN, &one, NULL, &one, y, stream) == SPMV_TUNE_BAD_ARGUMENT);
  spmv_tune_destroy(op);

  a.memory = SPMV_TUNE_DEVICE_MEMORY;
  a.entries = 3;
  CHECK(spmv_tune_create(&op, &a, NULL) == SPMV_TUNE_BAD_ARGUMENT);

  CUDA(cudaGraphExecDestroy(executable));
  CUDA(cudaGraphDestroy(graph));
  CUDA(cudaStreamDestroy(stream));
  release(new_values);
  release(x);
  release(y);
}
