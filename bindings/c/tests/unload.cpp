// A C++ program opens the library, uses it and closes it, on a thread that ends only afterwards. No thread is left.
#undef NDEBUG
#include <dlfcn.h>
#include <spmv_tune.h>

#include <cassert>
#include <chrono>
#include <filesystem>
#include <numeric>
#include <thread>
#include <vector>

#define LOAD(library, function) reinterpret_cast<decltype(&function)>(dlsym(library, #function))

static long count_threads() { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); }

static void use_and_close(const char* path) {
  void* library = dlopen(path, RTLD_NOW);
  assert(library);

  // The identity, large enough for a product on several threads.
  const int size = 50000;
  std::vector<int32_t> indices(size + 1);
  std::iota(indices.begin(), indices.end(), 0);
  std::vector<double> ones(size, 1), y(size, 1);
  spmv_tune_csr a = {};
  a.rows = a.cols = size;
  a.offsets = a.columns = indices.data();
  a.values = ones.data();
  spmv_tune_options options = {};
  options.threads = 3;

  spmv_tune_operator* op;
  const double two = 2;
  assert(LOAD(library, spmv_tune_create)(&op, &a, &options) == SPMV_TUNE_OK);
  assert(LOAD(library, spmv_tune_apply)(op, SPMV_TUNE_PLAIN, &two, ones.data(), &two, y.data(), nullptr) ==
         SPMV_TUNE_OK);
  assert(y == std::vector<double>(size, 4));
  assert(count_threads() > 2);
  LOAD(library, spmv_tune_destroy)(op);
  assert(dlclose(library) == 0);
}

int main(int count, char** arguments) {
  assert(count == 2);
  for (int round = 0; round < 3; round++) std::thread(use_and_close, arguments[1]).join();
  // The kernel lists a thread for a moment after it has been joined.
  for (int wait = 0; wait < 500 && count_threads() > 1; wait++)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  assert(count_threads() == 1);
}
