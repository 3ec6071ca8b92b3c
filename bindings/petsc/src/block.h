// What we keep of one sequential matrix. It is composed with the matrix at its first product, and ends with it.
#ifndef BLOCK_H
#define BLOCK_H

#include "schedule.h"

enum { SAMPLES = 64 };

// The matrix or its transpose. Each has an operator of its own, since many matrices never need the other.
typedef struct {
  spmv_tune_operator* op;
  PetscBool takes_updates, has_old_values;
  // Whether it stays with PETSc: for this pattern, or only for these values.
  PetscBool declined, refused;
  // The last operator's graph, or why there is none.
  char* outcome;
  Usage usage;
  Trial trial;
  PetscInt64 products, served, served_by_op;
} Direction;

typedef struct Block {
  const Backend* backend;
  // An operation in place may give a matrix the contents, and the id, of another.
  PetscObjectId id;
  PetscObjectState state, nonzero_state;
  PetscInt rows, cols;
  PetscInt64 entries, products_before_set_up;
  PetscBool values_change;
  PetscScalar samples[SAMPLES];
  Direction directions[2];
  // All blocks form a list.
  struct Block *next, **link_to_this;
} Block;

// The matrix's block, after it has taken note of any change since the last product.
PetscErrorCode current_block(const Backend* backend, Mat A, Block** block);
PetscErrorCode drop_operator(Direction* direction);
PetscErrorCode set_outcome(Direction* direction, const char* text);

#endif
