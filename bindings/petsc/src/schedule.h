// When a set-up or an update is worth its cost, by counts of products, and whether it was, by their times.
#ifndef SCHEDULE_H
#define SCHEDULE_H

#include "plugin.h"

typedef struct {
  // The products that count towards a set-up.
  PetscInt64 products;
  // Those with the current values, and with the values before.
  PetscInt64 with_values, with_last_values;
} Usage;

void count_product(Usage* usage);
void count_new_values(Usage* usage);

// How many products PETSc makes before a set-up.
PetscInt64 products_before_set_up(const Backend* backend, PetscInt64 entries);
PetscBool update_pays(const Usage* usage);

// The shortest times of PETSc's last products before a set-up, and of our first ones after it.
typedef struct {
  double petsc, ours;
} Trial;

enum { TRIAL_PRODUCTS = 16 };

PetscBool has_lost(const Trial* trial);

#endif
