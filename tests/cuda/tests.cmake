add_subdirectory(mock)

# A program that links the mock has it loaded before anydnn looks for libcuda.
function(link_mock target)
    target_link_libraries(${target} PRIVATE mock_cuda)
    target_link_options(${target} PRIVATE LINKER:--disable-new-dtags) # before LD_LIBRARY_PATH
endfunction()

foreach(name contexts fallback lengths on_mock)
    add_test_program(cuda/${name}.c)
    link_mock(test_cuda_${name})
endforeach()
register_test(cuda_on_mock_sm_80 test_cuda_on_mock ANYDNN_MOCK_CARD=sm_80
              ANYDNN_VENDOR_KERNELS=trust)
register_test(scratch_cuda_mock test_scratch ANYDNN_TEST_ENGINES=gpu ANYDNN_DEVICES=cuda
              "LD_LIBRARY_PATH=$<TARGET_FILE_DIR:mock_cuda>:$ENV{LD_LIBRARY_PATH}")
register_test(small_stack_cuda_mock test_small_stack ANYDNN_TEST_ENGINES=gpu ANYDNN_DEVICES=cuda
              "LD_LIBRARY_PATH=$<TARGET_FILE_DIR:mock_cuda>:$ENV{LD_LIBRARY_PATH}")

find_path(CUDA_INCLUDE_DIR nvrtc.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
find_library(CUDA_RUNTIME cudart HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES lib64)
add_test_program(cuda/prototypes.c)
target_include_directories(test_cuda_prototypes PRIVATE "${PROJECT_SOURCE_DIR}/src")
add_test_program(cuda/runtime_program.c)
if(CUDA_INCLUDE_DIR AND CUDA_RUNTIME)
    foreach(target test_cuda_prototypes test_cuda_runtime_program)
        target_include_directories(${target} SYSTEM PRIVATE "${CUDA_INCLUDE_DIR}")
    endforeach()
    target_link_libraries(test_cuda_runtime_program PRIVATE "${CUDA_RUNTIME}")
    target_compile_definitions(test_cuda_runtime_program PRIVATE HAS_CUDA_RUNTIME)
endif()

add_library(as_older_card MODULE cuda/as_older_card.c)
target_include_directories(as_older_card PRIVATE "${PROJECT_SOURCE_DIR}/src")
set_target_properties(as_older_card PROPERTIES C_VISIBILITY_PRESET default)
