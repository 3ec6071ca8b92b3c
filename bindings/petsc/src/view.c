#define _POSIX_C_SOURCE 200809L
#include "view.h"

#include <stdio.h>
#include <stdlib.h>

static FILE* lines;
static char* text;
static size_t length;

PetscErrorCode start_view(void) {
  PetscFunctionBegin;
  lines = open_memstream(&text, &length);
  PetscCheck(lines, PETSC_COMM_SELF, PETSC_ERR_MEM, "No memory for -spmv_tune_view");
  PetscFunctionReturn(PETSC_SUCCESS);
}

void add_to_view(const Block* block, int transposed) {
  const Direction* direction = &block->directions[transposed];
  fprintf(lines,
          "spmv-tune: rank %d: %" PetscInt_FMT " x %" PetscInt_FMT "%s, %" PetscInt64_FMT
          " entries: served %" PetscInt64_FMT " of %" PetscInt64_FMT " products: %s\n",
          PetscGlobalRank, block->rows, block->cols, transposed ? " transposed" : "", block->entries, direction->served,
          direction->products, direction->outcome ? direction->outcome : "too few for a set-up");
}

PetscErrorCode print_view(void) {
  PetscFunctionBegin;
  PetscCheck(fclose(lines) == 0, PETSC_COMM_SELF, PETSC_ERR_MEM, "No memory for -spmv_tune_view");
  PetscCall(PetscSynchronizedPrintf(PETSC_COMM_WORLD, "%s", text));
  PetscCall(PetscSynchronizedFlush(PETSC_COMM_WORLD, PETSC_STDOUT));
  free(text);
  PetscFunctionReturn(PETSC_SUCCESS);
}
