# Builds libspmv_tune with cargo, and installs it with its header and its files for pkg-config and CMake.
cmake_minimum_required(VERSION 3.21)

file(STRINGS Cargo.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(spmv_tune VERSION ${version} LANGUAGES C)

set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "The libraries' folder, relative to the prefix")
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

find_program(CARGO cargo REQUIRED)
execute_process(COMMAND "${CARGO}" metadata --no-deps --format-version 1 WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
                OUTPUT_VARIABLE metadata COMMAND_ERROR_IS_FATAL ANY)
string(JSON target_directory GET "${metadata}" target_directory)
if(CMAKE_BUILD_TYPE STREQUAL "Debug")
  set(profile dev)
  set(built "${target_directory}/debug/libspmv_tune_c.so")
else()
  set(profile release)
  set(built "${target_directory}/release/libspmv_tune_c.so")
endif()
add_custom_target(library ALL COMMAND "${CARGO}" build --locked --package spmv-tune-c --profile ${profile}
                  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" USES_TERMINAL VERBATIM)

# As in build.rs.
set(soname libspmv_tune.so.1)
file(CREATE_LINK ${soname} "${PROJECT_BINARY_DIR}/libspmv_tune.so" SYMBOLIC)
install(PROGRAMS "${built}" TYPE LIB RENAME ${soname})
install(FILES "${PROJECT_BINARY_DIR}/libspmv_tune.so" TYPE LIB)
install(FILES include/spmv_tune.h include/spmv_tune.f90 TYPE INCLUDE)

# Both files find the others by relative paths, so the prefix can be moved.
file(RELATIVE_PATH lib_to_include "${CMAKE_INSTALL_FULL_LIBDIR}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/spmv_tune.pc.in spmv_tune.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/spmv_tune.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/spmv_tune")
configure_package_config_file(cmake/spmv_tune-config.cmake.in spmv_tune-config.cmake
                              INSTALL_DESTINATION "${package_folder}"
                              PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(spmv_tune-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/spmv_tune-config.cmake" "${PROJECT_BINARY_DIR}/spmv_tune-config-version.cmake"
        DESTINATION "${package_folder}")
