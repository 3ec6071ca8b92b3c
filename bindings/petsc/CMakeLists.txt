# Builds the plug-in against the user's PETSc and an installed libspmv_tune.
cmake_minimum_required(VERSION 3.21)
project(spmv_tune_petsc NONE)
include(petsc.cmake)
find_package(spmv_tune REQUIRED)
find_package(Threads REQUIRED)
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "The libraries' folder, relative to the prefix")
include(GNUInstallDirs)

add_library(spmv_tune_petsc MODULE src/block.c src/cuda.c src/host.c src/multiply.c src/plugin.c src/schedule.c src/view.c)
target_link_libraries(spmv_tune_petsc PRIVATE PkgConfig::PETSC spmv_tune::spmv_tune Threads::Threads m)
target_compile_options(spmv_tune_petsc PRIVATE -Wall -Wextra)
set_target_properties(spmv_tune_petsc PROPERTIES C_VISIBILITY_PRESET hidden INSTALL_RPATH "$ORIGIN"
                                                 INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS spmv_tune_petsc LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}")
