// Times the C library's product on device arrays, in a CUDA graph and in plain calls. c_library.py runs it.
//   c_products FILE PLAN COUNT
// FILE has a square matrix: its rows, entries, offsets and columns as int32_t, then its values and x as doubles.
#include <cuda_runtime_api.h>
#include <spmv_tune.h>
#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES = 31 };

#define CHECK(condition) \
  if (!(condition)) fprintf(stderr, "failed: %s\n%s\n", #condition, spmv_tune_last_error()), exit(1)
#define CUDA(call) CHECK((call) == cudaSuccess)

static spmv_tune_operator* op;
static void *x, *y;
static int count;
static cudaStream_t stream;
static cudaGraphExec_t captured;

static void* read_to_device(FILE* file, size_t bytes) {
  void *host = malloc(bytes), *device;
  CHECK(host && fread(host, 1, bytes, file) == bytes);
  CUDA(cudaMalloc(&device, bytes));
  CUDA(cudaMemcpy(device, host, bytes, cudaMemcpyHostToDevice));
  free(host);
  return device;
}

static void enqueue_calls(void) {
  const double one = 1, zero = 0;
  for (int i = 0; i < count; i++)
    CHECK(spmv_tune_apply(op, SPMV_TUNE_PLAIN, &one, x, &zero, y, stream) == SPMV_TUNE_OK);
}

static void enqueue_graph(void) { CUDA(cudaGraphLaunch(captured, stream)); }

static int compare(const void* a, const void* b) {
  float left = *(const float*)a, right = *(const float*)b;
  return (left > right) - (left < right);
}

// The samples are enqueued back to back, so that none includes the wait for its own launch.
static double median_microseconds(void (*enqueue)(void)) {
  cudaEvent_t events[SAMPLES + 1];
  float milliseconds[SAMPLES];
  for (int i = 0; i <= SAMPLES; i++) CUDA(cudaEventCreate(&events[i]));
  for (int i = 0; i <= SAMPLES; i++) {
    enqueue();
    CUDA(cudaEventRecord(events[i], stream));
  }
  CUDA(cudaStreamSynchronize(stream));
  for (int i = 0; i < SAMPLES; i++) CUDA(cudaEventElapsedTime(&milliseconds[i], events[i], events[i + 1]));
  qsort(milliseconds, SAMPLES, sizeof *milliseconds, compare);
  return 1000.0 * milliseconds[SAMPLES / 2] / count;
}

int main(int argc, char** argv) {
  CHECK(argc == 4);
  FILE* file = fopen(argv[1], "rb");
  count = atoi(argv[3]);
  int32_t sizes[2];
  CHECK(file && count > 0 && fread(sizes, sizeof sizes, 1, file) == 1);
  spmv_tune_csr a = {.rows = sizes[0], .cols = sizes[0], .entries = sizes[1], .memory = SPMV_TUNE_DEVICE_MEMORY};
  a.offsets = read_to_device(file, (a.rows + 1) * sizeof(int32_t));
  a.columns = read_to_device(file, a.entries * sizeof(int32_t));
  a.values = read_to_device(file, a.entries * sizeof(double));
  x = read_to_device(file, a.cols * sizeof(double));
  CUDA(cudaMalloc(&y, a.rows * sizeof(double)));
  CHECK(spmv_tune_create(&op, &a, &(spmv_tune_options){.plan = argv[2]}) == SPMV_TUNE_OK);

  cudaGraph_t graph;
  CUDA(cudaStreamCreate(&stream));
  CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  enqueue_calls();
  CUDA(cudaStreamEndCapture(stream, &graph));
  CUDA(cudaGraphInstantiate(&captured, graph, 0));
  printf("%f ", median_microseconds(enqueue_graph));
  printf("%f\n", median_microseconds(enqueue_calls));
  spmv_tune_destroy(op);
}
