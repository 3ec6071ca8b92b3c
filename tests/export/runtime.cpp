// The CUDA runtime on the emulator, for kernels whose scalar is SCALAR. Work runs at once, unless it is captured.
// As on a GPU, a capture fails if it allocates, waits, or leaves a stream that it forked unjoined.
#include <cstring>
#include <functional>
#include <map>
#include <utility>

#include "cuda_runtime_api.h"
#include "scheduler.h"

using namespace emulator;

struct HostGraph { std::vector<std::function<void()>> launches; };
struct HostStream { bool capturing = false; size_t launches = 0; };
struct HostEvent { HostStream* stream = nullptr; };

namespace {

using Kernel = void (*)(const char*, char*, const SCALAR*, SCALAR*, SCALAR, SCALAR);
using VectorKernel = void (*)(const char*, char*, const SCALAR*, SCALAR*, SCALAR, SCALAR, int, unsigned, unsigned);

const void* running;
HostGraph* capture;
std::map<const char*, size_t> allocations;
std::map<const void*, int> opted_in;
std::vector<HostStream*> forked;

cudaError_t outside_capture() {
  if (capture) fail("a capture allocates, copies or waits");
  return cudaSuccess;
}

template <class T> cudaError_t make(T** handle, T value = {}) { return *handle = new T(value), outside_capture(); }
template <class T> cudaError_t destroy(T* handle) { return delete handle, cudaSuccess; }

void check_range(const void* start, size_t bytes) {
  auto after = allocations.upper_bound((const char*)start);
  if (after == allocations.begin() || (const char*)start + bytes > std::prev(after)->first + std::prev(after)->second)
    fail("out of bounds");
}

}  // namespace

void emulator::check_atomic(const void* address, unsigned long bytes) { check_range(address, bytes); }
void emulator::check_global(const void* address, bool constant) {
  if (!constant || !is_in_image(address)) check_range(address, 1);
}
void (*const emulator::kernels[])(const Arguments&) = {[](const Arguments& a) {
  const SCALAR alpha = *(const SCALAR*)a.alpha, beta = *(const SCALAR*)a.beta;
  const auto x = static_cast<const SCALAR*>(a.x);
  const auto y = static_cast<SCALAR*>(a.y);
  if (!a.vectors) return reinterpret_cast<Kernel>(running)(a.data, a.scratch, x, y, alpha, beta);
  reinterpret_cast<VectorKernel>(running)(a.data, a.scratch, x, y, alpha, beta, *(const int*)a.vectors,
                                          *(const unsigned*)a.x_leading, *(const unsigned*)a.y_leading);
}};

cudaError_t cudaGetLastError() { return cudaErrorInvalidValue; }
const char* cudaGetErrorString(cudaError_t) { return "invalid value"; }
cudaError_t cudaDeviceSynchronize() { return outside_capture(); }

cudaError_t cudaMalloc(void** address, size_t bytes) {
  allocations[(char*)(*address = std::memset(std::malloc(bytes), 0xa5, bytes))] = bytes;
  return outside_capture();
}
cudaError_t cudaFree(void* address) { return allocations.erase((char*)address), std::free(address), outside_capture(); }
cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  check_range(kind == cudaMemcpyHostToDevice ? to : from, bytes);
  return std::memcpy(to, from, bytes), outside_capture();
}
cudaError_t cudaMemset(void* to, int byte, size_t bytes) {
  return check_range(to, bytes), std::memset(to, byte, bytes), outside_capture();
}
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t) {
  return cudaMemcpy(to, from, bytes, kind);
}
cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t) { return cudaMemset(to, byte, bytes); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) { return make(stream); }
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return destroy(stream); }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return outside_capture(); }
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  if (!capture || !event->stream->capturing) return cudaSuccess;
  if (!stream->capturing) stream->capturing = true, forked.push_back(stream);
  return event->stream->launches = 0, cudaSuccess;
}
cudaError_t cudaEventCreate(cudaEvent_t* event) { return make(event); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) { return make(event); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy(event); }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) { return event->stream = stream, cudaSuccess; }
// So long that a timing loop is content with batches of one product.
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t, cudaEvent_t) { return *milliseconds = 2, cudaSuccess; }

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, int) {
  return capture = new HostGraph, stream->capturing = true, cudaSuccess;
}
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  for (HostStream* side : std::exchange(forked, {}))
    if (std::exchange(*side, {}).launches) fail("a capture ends with an unjoined stream");
  return *stream = {}, *graph = std::exchange(capture, nullptr), cudaSuccess;
}
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* copy, cudaGraph_t graph, unsigned long long) {
  return make(copy, *graph);
}
cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t) {
  for (auto& launch : graph->launches) launch();
  return cudaSuccess;
}
cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return destroy(graph); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) { return destroy(graph); }

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  return attributes->maxDynamicSharedSizeBytes = opted_in.emplace(kernel, 48 << 10).first->second, cudaSuccess;
}
cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute, int bytes) {
  return opted_in[kernel] = bytes, cudaSuccess;
}
cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** given, size_t shared, cudaStream_t stream) {
  if (shared > size_t(opted_in.at(kernel))) return cudaErrorInvalidValue;
  char *data = *(char**)given[0], *scratch = *(char**)given[1], *x = *(char**)given[2], *y = *(char**)given[3];
  // An export passes null for the arguments that a kernel lacks.
  const bool several = given[6];
  unsigned sizes[3] = {};
  for (int i = 0; several && i < 3; ++i) sizes[i] = *(unsigned*)given[6 + i];
  auto launch = [=, alpha = *(SCALAR*)given[4], beta = *(SCALAR*)given[5]] {
    running = kernel;
    arguments = {data, scratch, x, y, &alpha, &beta, several ? &sizes[0] : nullptr, &sizes[1], &sizes[2]};
    run_stage({{0, grid.x, block.x, shared}});
  };
  if (!capture) return launch(), cudaSuccess;
  if (!stream->capturing) fail("a launch escapes the capture");
  return ++stream->launches, capture->launches.push_back(launch), cudaSuccess;
}
