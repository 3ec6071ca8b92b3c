// Loading the plug-in.
#include "plugin.h"

#include "view.h"

Settings settings;
PetscLogEvent set_up_event, update_event;

static PetscErrorCode read_settings(void) {
  static char worker[PETSC_MAX_PATH_LEN];
  PetscReal budget = 0;
  PetscInt after = PETSC_DECIDE, threads = 1;
  PetscBool view = PETSC_FALSE, deterministic = PETSC_FALSE, use_cache = PETSC_FALSE, has_worker = PETSC_FALSE;

  PetscFunctionBegin;
  PetscOptionsBegin(PETSC_COMM_WORLD, "spmv_tune_", "spmv-tune's products", "Mat");
  PetscCall(PetscOptionsReal("-budget", "Seconds to search for each matrix", NULL, budget, &budget, NULL));
  PetscCall(PetscOptionsBoundedInt("-after", "Serve each matrix after so many products, and not when it pays", NULL,
                                   after, &after, NULL, PETSC_DECIDE));
  PetscCall(PetscOptionsRangeInt("-threads", "Threads of each rank", NULL, threads, &threads, NULL, 1, 4096));
  PetscCall(PetscOptionsBool("-deterministic", "Only kernels that give the same bits on every run", NULL, deterministic,
                             &deterministic, NULL));
  PetscCall(PetscOptionsBool("-use_cache", "Keep plans and kernels on disk", NULL, use_cache, &use_cache, NULL));
  PetscCall(PetscOptionsString("-worker", "The spmv-tune program, to search in another process", NULL, "", worker,
                               sizeof worker, &has_worker));
  PetscCall(PetscOptionsBool("-view", "Print what was done for each matrix", NULL, view, &view, NULL));
  PetscOptionsEnd();
  PetscCheck(budget >= 0 && !PetscIsInfOrNanReal(budget), PETSC_COMM_WORLD, PETSC_ERR_ARG_OUTOFRANGE,
             "-spmv_tune_budget is %g; it must be a number of seconds, or 0", (double)budget);

  spmv_tune_options options = {.budget = budget,
                               .worker = has_worker ? worker : NULL,
                               .threads = (int32_t)threads,
                               .deterministic = deterministic,
                               .use_cache = use_cache};
  settings = (Settings){.options = options, .after = after, .view = view};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode finalize(void) {
  PetscFunctionBegin;
  PetscCall(release_all_blocks());
  if (settings.view) PetscCall(print_view());
  PetscFunctionReturn(PETSC_SUCCESS);
}

// PETSc derives this name from that of the file, libspmv_tune_petsc.so.
PETSC_EXTERN PetscErrorCode PetscDLLibraryRegister_spmv_tune_petsc(void) {
  PetscFunctionBegin;
  PetscCall(read_settings());
  PetscCall(MatInitializePackage());
  PetscCall(PetscLogEventRegister("SpmvTuneSetUp", MAT_CLASSID, &set_up_event));
  PetscCall(PetscLogEventRegister("SpmvTuneUpdate", MAT_CLASSID, &update_event));
  PetscCall(register_host());
  PetscCall(register_cuda());
  if (settings.view) PetscCall(start_view());
  PetscCall(PetscRegisterFinalize(finalize));
  PetscFunctionReturn(PETSC_SUCCESS);
}
