# The tests of the CUDA driver that need no card.
add_subdirectory(mock)

add_test_program(cuda/prototypes.c)
target_include_directories(test_cuda_prototypes PRIVATE "${PROJECT_SOURCE_DIR}/src")
find_path(CUDA_INCLUDE_DIR nvrtc.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(CUDA_INCLUDE_DIR)
    target_include_directories(test_cuda_prototypes SYSTEM PRIVATE "${CUDA_INCLUDE_DIR}")
endif()
