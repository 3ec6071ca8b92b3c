#include "block.h"

#include <pthread.h>
#include <string.h>

#include "view.h"

static const char KEY[] = "spmv_tune_block";

static Block* first_block;
// A PETSc that was configured for it lets threads use matrices of their own.
static pthread_mutex_t list_mutex = PTHREAD_MUTEX_INITIALIZER;

static void add_to_list(Block* block) {
  pthread_mutex_lock(&list_mutex);
  block->next = first_block;
  block->link_to_this = &first_block;
  if (first_block) first_block->link_to_this = &block->next;
  first_block = block;
  pthread_mutex_unlock(&list_mutex);
}

static void remove_from_list(Block* block) {
  pthread_mutex_lock(&list_mutex);
  if (block->link_to_this) {
    *block->link_to_this = block->next;
    if (block->next) block->next->link_to_this = block->link_to_this;
    block->link_to_this = NULL;
  }
  pthread_mutex_unlock(&list_mutex);
}

PetscErrorCode drop_operator(Direction* direction) {
  PetscFunctionBegin;
  spmv_tune_destroy(direction->op);
  direction->op = NULL;
  direction->usage.products = direction->served_by_op = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode set_outcome(Direction* direction, const char* text) {
  PetscFunctionBegin;
  PetscCall(PetscFree(direction->outcome));
  PetscCall(PetscStrallocpy(text, &direction->outcome));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode clear_directions(Block* block) {
  PetscFunctionBegin;
  for (int transposed = 0; transposed < 2; transposed++) {
    Direction* direction = &block->directions[transposed];
    if (settings.view && direction->products > 0) add_to_view(block, transposed);
    PetscCall(drop_operator(direction));
    PetscCall(PetscFree(direction->outcome));
    *direction = (Direction){0};
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode release_all_blocks(void) {
  PetscFunctionBegin;
  while (first_block) {
    PetscCall(clear_directions(first_block));
    remove_from_list(first_block);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode destroy_block(void* block) {
  PetscFunctionBegin;
  PetscCall(clear_directions(block));
  remove_from_list(block);
  PetscCall(PetscFree(block));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#if PETSC_VERSION_GE(3, 25, 0)
static PetscErrorCode destroy_context(PetscCtxRt block) { return destroy_block(*(void**)block); }
#elif PETSC_VERSION_GE(3, 23, 0)
static PetscErrorCode destroy_context(void** block) { return destroy_block(*block); }
#endif

static PetscErrorCode add_block(Mat A, Block** block) {
  PetscContainer container;

  PetscFunctionBegin;
  PetscCall(PetscNew(block));
  PetscCall(PetscContainerCreate(PETSC_COMM_SELF, &container));
  PetscCall(PetscContainerSetPointer(container, *block));
#if PETSC_VERSION_GE(3, 23, 0)
  PetscCall(PetscContainerSetCtxDestroy(container, destroy_context));
#else
  PetscCall(PetscContainerSetUserDestroy(container, destroy_block));
#endif
  PetscCall(PetscObjectCompose((PetscObject)A, KEY, (PetscObject)container));
  PetscCall(PetscContainerDestroy(&container));
  add_to_list(*block);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode find_block(Mat A, Block** block) {
  PetscContainer container;

  PetscFunctionBegin;
  *block = NULL;
  PetscCall(PetscObjectQuery((PetscObject)A, KEY, (PetscObject*)&container));
  if (container) PetscCall(PetscContainerGetPointer(container, (void**)block));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode take_new_pattern(Block* block, const Backend* backend, Mat A, PetscInt64 entries) {
  PetscFunctionBegin;
  PetscCall(clear_directions(block));
  block->backend = backend;
  block->id = ((PetscObject)A)->id;
  block->nonzero_state = A->nonzerostate;
  block->rows = A->rmap->n;
  block->cols = A->cmap->n;
  block->entries = entries;
  block->products_before_set_up = products_before_set_up(backend, entries);
  block->values_change = PETSC_FALSE;

  // As a rule this is the block that couples a rank to its neighbours. PETSc skips its empty rows, and we do not.
  if (entries == 0 || entries < block->rows) {
    for (int transposed = 0; transposed < 2; transposed++) {
      block->directions[transposed].declined = PETSC_TRUE;
      PetscCall(set_outcome(&block->directions[transposed], "too many rows are empty"));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode take_new_values(Block* block) {
  PetscFunctionBegin;
  block->values_change = PETSC_TRUE;
  for (int transposed = 0; transposed < 2; transposed++) {
    Direction* direction = &block->directions[transposed];
    count_new_values(&direction->usage);
    direction->has_old_values = PETSC_TRUE;
    if (direction->refused) direction->usage.products = 0;
    direction->refused = PETSC_FALSE;
    if (direction->op && !direction->takes_updates) PetscCall(drop_operator(direction));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode notice_new_values(Mat A) {
  Block* block;

  PetscFunctionBegin;
  PetscCall(find_block(A, &block));
  if (block) PetscCall(take_new_values(block));
  PetscFunctionReturn(PETSC_SUCCESS);
}

// A program that gave PETSc its own arrays may write to them without telling it, and PETSc's own product does not mind.
// Comparing a few values costs nearly nothing, and finds the usual case, in which most of them change.
static PetscErrorCode renew_samples(Block* block, Mat A, PetscBool* differ) {
  const PetscScalar* values;
  PetscScalar samples[SAMPLES];

  PetscFunctionBegin;
  PetscCall(MatSeqAIJGetArrayRead(A, &values));
  // Multiples of the golden ratio, modulo 1, fall on every diagonal of a stencil, which a fixed stride may not.
  for (uint32_t i = 0; i < SAMPLES; i++) {
    double fraction = (uint32_t)(i * 0x9e3779b9u) * 0x1p-32;
    samples[i] = values[(PetscInt64)(fraction * (double)block->entries)];
  }
  PetscCall(MatSeqAIJRestoreArrayRead(A, &values));
  *differ = memcmp(samples, block->samples, sizeof samples) != 0 ? PETSC_TRUE : PETSC_FALSE;
  memcpy(block->samples, samples, sizeof samples);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode current_block(const Backend* backend, Mat A, Block** found) {
  PetscObject object = (PetscObject)A;
  PetscBool samples_differ = PETSC_FALSE;
  MatInfo info;

  PetscFunctionBegin;
  PetscCall(find_block(A, found));
  if (!*found) PetscCall(add_block(A, found));
  Block* block = *found;

  PetscCall(MatGetInfo(A, MAT_LOCAL, &info));
  PetscInt64 entries = (PetscInt64)info.nz_used;
  int is_new_pattern = block->backend != backend || block->id != object->id ||
                       block->nonzero_state != A->nonzerostate || block->entries != entries;
  if (is_new_pattern) PetscCall(take_new_pattern(block, backend, A, entries));
  if (backend->is_host && entries > 0) PetscCall(renew_samples(block, A, &samples_differ));
  if (!is_new_pattern && (block->state != object->state || samples_differ)) PetscCall(take_new_values(block));
  block->state = object->state;
  PetscFunctionReturn(PETSC_SUCCESS);
}
