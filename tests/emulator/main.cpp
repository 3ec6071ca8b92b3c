// Reads one case from standard input, as src/testing/emulator.rs writes it, and prints the y of each of its products.
#include <signal.h>
#include <sys/time.h>

#include <cstdlib>

#include "memory.h"

using namespace emulator;

namespace {

constexpr long PATIENCE_S = 60;

void read_bytes(void* to, unsigned long bytes) {
  if (std::fread(to, 1, bytes, stdin) != bytes) fail("the case is cut short");
}

unsigned long read_number() {
  unsigned long number;
  read_bytes(&number, sizeof number);
  return number;
}

// Zeroed, and far enough from the next buffer that a stray index lands in neither.
char* allocate(unsigned long bytes) { return (char*)std::calloc(bytes + (1 << 24), 1); }

char* add_region(const char* name, char* start, unsigned long bytes, bool writable) {
  regions.push_back({name, start, bytes, writable});
  return start;
}

char* new_region(const char* name, unsigned long bytes, bool writable) {
  return add_region(name, allocate(bytes), bytes, writable);
}

void catch_faults() {
  for (int fault : {SIGILL, SIGTRAP, SIGSEGV, SIGFPE})
    signal(fault, [](int) { fail("undefined behaviour: a local index, a shift or a division"); });
  signal(SIGVTALRM, [](int) { fail("the kernel does not end"); });
  itimerval timer{{0, 0}, {PATIENCE_S, 0}};
  setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

}  // namespace

int main() {
  catch_faults();
  order.seed(read_number());

  std::vector<std::vector<Launch>> stages(read_number());
  for (auto& stage : stages) {
    stage.resize(read_number());
    read_bytes(stage.data(), stage.size() * sizeof(Launch));
  }

  char* data = allocate(read_number());
  for (auto arrays = read_number(); arrays; --arrays) {
    auto offset = read_number(), bytes = read_number();
    read_bytes(add_region("an array of the layout", data + offset, bytes, false), bytes);
  }

  auto scratch_bytes = read_number(), x_bytes = read_number(), y_bytes = read_number(), scalar_bytes = read_number();
  char *x = new_region("x", x_bytes, false), *y = new_region("y", y_bytes, true);
  alignas(16) static char alpha[16], beta[16];
  read_bytes(alpha, scalar_bytes);
  read_bytes(beta, scalar_bytes);
  static unsigned vectors = read_number(), x_leading = read_number(), y_leading = read_number();
  alignas(16) static char sizes[4096];
  read_bytes(sizes, read_number());
  arguments = {data, new_region("scratch", scratch_bytes, true), x, y, alpha, beta, &vectors, &x_leading, &y_leading, sizes};

  std::string results;
  for (auto products = read_number(); products; --products) {
    read_bytes(x, x_bytes);
    read_bytes(y, y_bytes);
    for (const auto& stage : stages) run_stage(stage);
    results.append(y, y_bytes);
  }
  std::fwrite(results.data(), 1, results.size(), stdout);
}
