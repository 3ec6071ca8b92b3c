// -spmv_tune_view. The lines are kept until PetscFinalize, since those of ranks that print at once get mixed.
#ifndef VIEW_H
#define VIEW_H

#include "block.h"

PetscErrorCode start_view(void);
void add_to_view(const Block* block, int transposed);
// Collective on PETSC_COMM_WORLD.
PetscErrorCode print_view(void);

#endif
