# Each fake has a folder of its own, so that LD_LIBRARY_PATH can choose among them and the real
# libraries. For the same reason none has a run path: libcuda.so.1 is the mock or the real one.
function(add_fake target folder name version)
    add_library(${target} SHARED ${ARGN})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                          LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/hip/${folder}"
                          SKIP_BUILD_RPATH ON)
    target_include_directories(${target} PUBLIC "${PROJECT_SOURCE_DIR}/src"
                                                "${PROJECT_SOURCE_DIR}/include")
    target_link_libraries(${target} PUBLIC mock_cuda PRIVATE ${CMAKE_DL_LIBS})
endfunction()

foreach(major 5 6)
    add_fake(fake_hip${major} rocm${major} amdhip64 ${major} runtime_device.c runtime_kernel.c
               runtime_stream.c "${PROJECT_SOURCE_DIR}/src/driver/hip/code_object.c")
    target_compile_definitions(fake_hip${major} PRIVATE ROCM_MAJOR=${major})
endforeach()

# ROCm 5's runtime holds hiprtc.
set(hiprtc_sources hiprtc.c "${PROJECT_SOURCE_DIR}/src/driver/library_file.c"
    "${PROJECT_SOURCE_DIR}/src/core/hash.c")
target_sources(fake_hip5 PRIVATE ${hiprtc_sources})
add_fake(fake_hiprtc nvrtc hiprtc 6 ${hiprtc_sources})
target_link_libraries(fake_hiprtc PUBLIC fake_hip6)

function(add_vendor_fakes backend gemm convolution)
    add_fake(fake_rocblas_${backend} ${backend} rocblas 4 rocblas.c ${gemm} ${ARGN})
    add_fake(fake_miopen_${backend} ${backend} MIOpen 1 miopen.c ${convolution} ${ARGN})
    foreach(target fake_rocblas_${backend} fake_miopen_${backend})
        target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
        target_link_libraries(${target} PRIVATE fake_hip6 m)
    endforeach()
endfunction()

add_vendor_fakes(model gemm_on_host.c convolution_on_host.c ../../support/elements.c)

foreach(library cublas cudnn)
    find_path(${library}_INCLUDE_DIR ${library}.h HINTS ENV CUDA_HOME /usr/local/cuda
              PATH_SUFFIXES include)
    find_library(${library}_LIBRARY ${library} HINTS ENV CUDA_HOME /usr/local/cuda
                 PATH_SUFFIXES lib64)
endforeach()
if(cublas_INCLUDE_DIR AND cublas_LIBRARY AND cudnn_INCLUDE_DIR AND cudnn_LIBRARY)
    add_vendor_fakes(nvidia gemm_on_cublas.c convolution_on_cudnn.c)
    target_link_libraries(fake_rocblas_nvidia PRIVATE "${cublas_LIBRARY}")
    target_link_libraries(fake_miopen_nvidia PRIVATE "${cudnn_LIBRARY}")
    foreach(target fake_rocblas_nvidia fake_miopen_nvidia)
        target_include_directories(${target} SYSTEM PRIVATE "${cublas_INCLUDE_DIR}"
                                                            "${cudnn_INCLUDE_DIR}")
    endforeach()
endif()

add_fake(fake_opencl opencl OpenCL 1 opencl.c opencl_rest.c)
