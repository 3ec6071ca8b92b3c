# Enables C, and gives the target PkgConfig::PETSC: the PETSc of PETSC_DIR and PETSC_ARCH, or else pkg-config's.
find_package(PkgConfig REQUIRED)
if(DEFINED ENV{PETSC_DIR})
  set(ENV{PKG_CONFIG_PATH} "$ENV{PETSC_DIR}/$ENV{PETSC_ARCH}/lib/pkgconfig:$ENV{PKG_CONFIG_PATH}")
endif()
pkg_check_modules(PETSC REQUIRED IMPORTED_TARGET PETSc>=3.18)

# PETSc's headers need those of its own MPI, which only its compiler is sure to find.
pkg_get_variable(PETSC_COMPILER PETSc ccompiler)
find_program(CMAKE_C_COMPILER "${PETSC_COMPILER}" HINTS "${PETSC_PREFIX}/bin" REQUIRED)
enable_language(C)
