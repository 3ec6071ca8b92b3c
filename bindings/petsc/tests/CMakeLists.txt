# Tests of an installed plug-in. CMAKE_PREFIX_PATH names its prefix. No program here is linked with spmv-tune.
cmake_minimum_required(VERSION 3.21)
project(spmv_tune_petsc_tests NONE)
option(ON_GPU "Test PETSc's CUDA matrices, and not those on the CPU")
include(../petsc.cmake)
find_library(PLUGIN spmv_tune_petsc REQUIRED)
find_program(MPIEXEC mpiexec HINTS "${PETSC_PREFIX}/bin" REQUIRED)
find_package(Python3 3.10 REQUIRED)
enable_testing()

add_compile_options(-O2 -Wall -Wextra -Werror)
link_libraries(PkgConfig::PETSC m)
add_executable(diffusion ../../../examples/petsc/diffusion.c)
add_executable(operations operations.c)

add_test(NAME plugin COMMAND Python3::Interpreter -B "${PROJECT_SOURCE_DIR}/test_plugin.py")
set_property(TEST plugin PROPERTY ENVIRONMENT
             "PROGRAMS=${PROJECT_BINARY_DIR}" "PLUGIN=${PLUGIN}" "MPIEXEC=${MPIEXEC}" "ON_GPU=${ON_GPU}")
