// Under a limit on the address space, as a batch system sets, a set-up succeeds or reports a lack of memory.
#define _POSIX_C_SOURCE 200809L
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support.h"

enum { SIZE = 1500000 };

static int32_t indices[SIZE + 1];
static double values[SIZE];

static spmv_tune_status create_with_room(rlim_t megabytes) {
  unsigned long pages;
  FILE* file = fopen("/proc/self/statm", "r");
  CHECK(file && fscanf(file, "%lu", &pages) == 1);
  fclose(file);
  rlim_t limit = pages * sysconf(_SC_PAGESIZE) + (megabytes << 20);
  CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}) == 0);

  spmv_tune_csr a = {.rows = SIZE, .cols = SIZE, .offsets = indices, .columns = indices, .values = values};
  spmv_tune_operator* op;
  return spmv_tune_create(&op, &a, &(spmv_tune_options){.threads = 1});
}

static spmv_tune_status status_with_room(rlim_t megabytes) {
  int status;
  pid_t child = fork();
  if (child == 0) _exit(create_with_room(megabytes));
  CHECK(child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status));
  return WEXITSTATUS(status);
}

int main(void) {
  for (int i = 0; i <= SIZE; i++) indices[i] = i;
  for (rlim_t megabytes = 10; megabytes < 50; megabytes += 10) {
    CHECK(status_with_room(megabytes) == SPMV_TUNE_OUT_OF_MEMORY);
  }
  OK(status_with_room(1000));
}
