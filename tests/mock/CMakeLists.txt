add_library(mock_cuda SHARED device.c faults.c kernel.c stream.c tensor_map.c)
target_include_directories(mock_cuda PUBLIC "${PROJECT_SOURCE_DIR}/src")
set_target_properties(mock_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
