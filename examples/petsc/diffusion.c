// An ordinary PETSc program, which knows nothing of spmv-tune. It solves -div(k grad u) + c u^3 = 1 on a cube by
// Newton's method, for a coefficient k that varies from face to face. With c = 0 that is one linear solve.
//
//   mpicc diffusion.c $(pkg-config --cflags --libs PETSc) -lm -o diffusion
//   mpiexec -n 2 ./diffusion -da_grid_x 100 -da_grid_y 100 -da_grid_z 100 -ksp_type cg -pc_type jacobi -log_view
//       -dll_append PREFIX/lib/libspmv_tune_petsc.so -mat_seqaij_type spmvtune -spmv_tune_view
#include <petscdmda.h>
#include <petscsnes.h>

static PetscReal reaction = 0;

// The coupling of a point to its neighbour in one of six directions. Outside the grid, u is 0.
typedef struct {
  MatStencil neighbour;
  PetscBool is_inside;
  PetscReal weight;
} Face;

static Face face_of(const DMDALocalInfo* grid, PetscInt i, PetscInt j, PetscInt k, int direction) {
  int step = direction % 2 ? 1 : -1;
  MatStencil to = {
      .i = i + step * (direction / 2 == 0), .j = j + step * (direction / 2 == 1), .k = k + step * (direction / 2 == 2)};
  int is_inside = to.i >= 0 && to.i < grid->mx && to.j >= 0 && to.j < grid->my && to.k >= 0 && to.k < grid->mz;
  PetscReal wave = PetscSinReal(0.11 * (i + to.i)) * PetscCosReal(0.07 * (j + to.j)) + PetscSinReal(0.05 * (k + to.k));
  return (Face){to, is_inside ? PETSC_TRUE : PETSC_FALSE, PetscExpReal(wave) * grid->mx * grid->mx};
}

static PetscErrorCode residual(DMDALocalInfo* grid, void* solution, void* result, void* context) {
  PetscScalar ***u = solution, ***f = result;
  (void)context;

  PetscFunctionBeginUser;
  for (PetscInt k = grid->zs; k < grid->zs + grid->zm; k++) {
    for (PetscInt j = grid->ys; j < grid->ys + grid->ym; j++) {
      for (PetscInt i = grid->xs; i < grid->xs + grid->xm; i++) {
        PetscScalar here = u[k][j][i];
        f[k][j][i] = reaction * here * here * here - 1;
        for (int direction = 0; direction < 6; direction++) {
          Face face = face_of(grid, i, j, k, direction);
          MatStencil to = face.neighbour;
          f[k][j][i] += face.weight * (here - (face.is_inside ? u[to.k][to.j][to.i] : 0));
        }
      }
    }
  }
  PetscFunctionReturn(0);
}

static PetscErrorCode jacobian(DMDALocalInfo* grid, void* solution, Mat A, Mat P, void* context) {
  PetscScalar*** u = solution;
  (void)A, (void)context;

  PetscFunctionBeginUser;
  for (PetscInt k = grid->zs; k < grid->zs + grid->zm; k++) {
    for (PetscInt j = grid->ys; j < grid->ys + grid->ym; j++) {
      for (PetscInt i = grid->xs; i < grid->xs + grid->xm; i++) {
        MatStencil columns[7] = {{.i = i, .j = j, .k = k}};
        PetscScalar values[7] = {3 * reaction * u[k][j][i] * u[k][j][i]};
        PetscInt count = 1;
        for (int direction = 0; direction < 6; direction++) {
          Face face = face_of(grid, i, j, k, direction);
          values[0] += face.weight;
          if (!face.is_inside) continue;
          columns[count] = face.neighbour;
          values[count++] = -face.weight;
        }
        PetscCall(MatSetValuesStencil(P, 1, &columns[0], count, columns, values, INSERT_VALUES));
      }
    }
  }
  PetscCall(MatAssemblyBegin(P, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(P, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

int main(int argc, char** argv) {
  DM grid;
  SNES snes;
  Vec u;
  PetscInt steps;
  PetscReal norm;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-reaction", &reaction, NULL));
  PetscCall(DMDACreate3d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_STAR, 20,
                         20, 20, PETSC_DECIDE, PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL, NULL, &grid));
  PetscCall(DMSetFromOptions(grid));
  PetscCall(DMSetUp(grid));
  PetscCall(DMDASNESSetFunctionLocal(grid, INSERT_VALUES, residual, NULL));
  PetscCall(DMDASNESSetJacobianLocal(grid, jacobian, NULL));

  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(SNESSetDM(snes, grid));
  PetscCall(SNESSetFromOptions(snes));
  PetscCall(DMCreateGlobalVector(grid, &u));
  PetscCall(SNESSolve(snes, NULL, u));

  PetscCall(SNESGetIterationNumber(snes, &steps));
  PetscCall(VecNorm(u, NORM_2, &norm));
  PetscCall(
      PetscPrintf(PETSC_COMM_WORLD, "%" PetscInt_FMT " Newton steps; the norm of u is %.12e\n", steps, (double)norm));

  PetscCall(VecDestroy(&u));
  PetscCall(SNESDestroy(&snes));
  PetscCall(DMDestroy(&grid));
  PetscCall(PetscFinalize());
  return 0;
}
