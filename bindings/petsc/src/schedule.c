#include "schedule.h"

// An update moves about three times the bytes of a product, and a product saves about a third of PETSc's.
enum { PRODUCTS_FOR_UPDATE = 10 };

static PetscBool is_worth_an_update(PetscInt64 products) {
  return settings.after != PETSC_DECIDE || products >= PRODUCTS_FOR_UPDATE ? PETSC_TRUE : PETSC_FALSE;
}

void count_product(Usage* usage) {
  usage->products++;
  usage->with_values++;
}

void count_new_values(Usage* usage) {
  // An operator would have saved nothing on these.
  if (!is_worth_an_update(usage->with_values)) usage->products = PetscMax(usage->products - usage->with_values, 0);
  usage->with_last_values = usage->with_values;
  usage->with_values = 0;
}

PetscInt64 products_before_set_up(const Backend* backend, PetscInt64 entries) {
  if (settings.after != PETSC_DECIDE) return settings.after;

  // Nobody knows how many products will follow. Waiting until the lost savings equal the set-up's cost never loses more
  // than that cost, whenever the program stops.
  double cost = backend->set_up + backend->set_up_per_entry * (double)entries + settings.options.budget;
  double products = cost / (backend->saving + backend->saving_per_entry * (double)entries);

  // Every rank waits for the one that sets up. With the nearest power of two, ranks of about one size do so together.
  return (PetscInt64)1 << (int)PetscMin(round(log2(products)), 62);
}

PetscBool update_pays(const Usage* usage) {
  return is_worth_an_update(PetscMax(usage->with_values, usage->with_last_values));
}

PetscBool has_lost(const Trial* trial) {
  // The margin keeps noise from deciding.
  return trial->ours > 1.1 * trial->petsc ? PETSC_TRUE : PETSC_FALSE;
}
