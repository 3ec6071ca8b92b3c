# spmv-tune tune matrices/stencil.mtx --plan stencil.json
# spmv-tune export matrices/stencil.mtx --plan stencil.json --out stencil
# cmake -S examples/cpp -B build -DEXPORT=$PWD/stencil && cmake --build build && build/cg stencil/matrix.bin
cmake_minimum_required(VERSION 3.24)
set(CMAKE_CUDA_ARCHITECTURES native CACHE STRING "The GPUs to compile for")
project(cg LANGUAGES CXX CUDA)

add_subdirectory("${EXPORT}" export)
add_executable(cg cg.cu)
target_compile_features(cg PRIVATE cuda_std_17)
target_link_libraries(cg PRIVATE spmv)
