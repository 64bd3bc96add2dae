add_library(mock_cuda SHARED device.c faults.c kernel.c stream.c tensor_map.c)
target_include_directories(mock_cuda PUBLIC "${PROJECT_SOURCE_DIR}/src")
set_target_properties(mock_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

add_library(mock_opencl SHARED opencl.c)
target_include_directories(mock_opencl PUBLIC "${PROJECT_SOURCE_DIR}/include")
target_compile_options(mock_opencl PRIVATE -Wno-unused-parameter)
set_target_properties(mock_opencl PROPERTIES OUTPUT_NAME OpenCL SOVERSION 1
                                             LIBRARY_OUTPUT_DIRECTORY opencl)
