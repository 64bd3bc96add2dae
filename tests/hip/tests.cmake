add_subdirectory(hip/doubles)
