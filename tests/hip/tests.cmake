add_subdirectory(hip/fakes)

# A program that links fakes has them loaded before anydnn looks for ROCm.
function(link_fakes target)
    target_link_libraries(${target} PRIVATE ${ARGN})
    target_link_options(${target} PRIVATE LINKER:--no-as-needed)
    link_mock(${target})
endfunction()

function(add_hip_program name source)
    add_executable(test_${name} ${source})
    target_include_directories(test_${name} PRIVATE "${CMOCKA_INCLUDE_DIR}")
    target_link_libraries(test_${name} PRIVATE test_support "${CMOCKA_LIBRARY}" anydnn)
endfunction()

foreach(name hip_driver hip_driver_rocm5 hip_driver_real_hiprtc)
    add_hip_program(${name} hip/driver.c)
    register_test(${name} test_${name})
endforeach()
link_fakes(test_hip_driver fake_hiprtc)
link_fakes(test_hip_driver_rocm5 fake_hip5)
link_fakes(test_hip_driver_real_hiprtc fake_hip6)
target_compile_definitions(test_hip_driver_real_hiprtc PRIVATE REAL_HIPRTC)

add_test_program(hip/discovery.c)
target_compile_definitions(test_hip_discovery PRIVATE MOCK_CUDA="$<TARGET_FILE:mock_cuda>"
                           FAKE_HIP="$<TARGET_FILE:fake_hip5>"
                           FAKE_OPENCL="$<TARGET_FILE:fake_opencl>")
add_dependencies(test_hip_discovery fake_hip5 fake_opencl)
add_test(NAME hip_real_runtime
         COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/verdict.sh" $<TARGET_FILE:test_hip_discovery> real)
set_tests_properties(hip_real_runtime PROPERTIES SKIP_RETURN_CODE 77)

anydnn_add_shared_library(anydnn_kernels_on_host C_VISIBILITY_PRESET hidden OUTPUT_NAME anydnn SOVERSION 0
                          LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/hip/on_host")
target_sources(anydnn_kernels_on_host PRIVATE hip/kernels_on_host.c)
target_link_options(anydnn_kernels_on_host PRIVATE LINKER:--wrap=gpu_backend)
add_test_program(hip/vendor_libraries.c UNLINKED)
target_link_libraries(test_hip_vendor_libraries PRIVATE anydnn_kernels_on_host)
link_fakes(test_hip_vendor_libraries fake_hiprtc fake_rocblas_model fake_miopen_model)

# Random problems have no f64, which this suite has.
set(path hip/on_host hip/model hip/rocm6 hip/nvrtc mock)
list(TRANSFORM path PREPEND "${CMAKE_CURRENT_BINARY_DIR}/")
list(JOIN path : path)
register_test(hip_vendor_attributes test_attributes "LD_LIBRARY_PATH=${path}" ANYDNN_DEVICES=hip
              ANYDNN_VENDOR_LIBS=1 ANYDNN_TEST_ENGINES=gpu)

# vendor_libraries.c with real kernels. hip/on_nvidia.sh runs it, and says where every library is.
add_hip_program(hip_vendor_libraries_on_card hip/vendor_libraries.c)
target_link_libraries(test_hip_vendor_libraries_on_card PRIVATE fake_hip6)
set_target_properties(test_hip_vendor_libraries_on_card PROPERTIES SKIP_BUILD_RPATH ON)

find_path(ROCM_INCLUDE_DIR hip/hip_runtime_api.h HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include
          DOC "Folder of AMD's headers, to hold our declarations against")
add_test_program(hip/prototypes.c)
target_include_directories(test_hip_prototypes PRIVATE "${PROJECT_SOURCE_DIR}/src")
if(ROCM_INCLUDE_DIR)
    target_include_directories(test_hip_prototypes SYSTEM PRIVATE "${ROCM_INCLUDE_DIR}")
endif()

find_package(Python3 3.10 COMPONENTS Interpreter)
if(Python3_FOUND)
    add_test(NAME hip_python
             COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/hip/rocm_arrays.py"
                     $<TARGET_FILE:anydnn_kernels_on_host> $<TARGET_FILE:mock_cuda>
                     $<TARGET_FILE:fake_hip5>)
    set_tests_properties(hip_python PROPERTIES ENVIRONMENT ANYDNN_MOCK_CHIPS=gfx942,gfx1100
                                               LABELS unsanitized)
endif()
