foreach(name sizes threads)
    add_test_program(safety/${name}.c)
    link_mock(test_safety_${name})
endforeach()

# A copy of the static library that allocates through the functions in faults.c.
set(faulty "${CMAKE_CURRENT_BINARY_DIR}/libanydnn_faulty.a")
set(renames malloc calloc realloc aligned_alloc posix_memalign strdup free)
list(TRANSFORM renames REPLACE "^(.+)$" "--redefine-sym=\\1=faulty_\\1")
add_custom_command(OUTPUT "${faulty}" DEPENDS anydnn_static VERBATIM
                   COMMAND ${CMAKE_OBJCOPY} ${renames} $<TARGET_FILE:anydnn_static> "${faulty}")
add_test_program(safety/faults.c UNLINKED)
target_sources(test_safety_faults PRIVATE "${faulty}")
target_link_libraries(test_safety_faults PRIVATE "${faulty}" OpenMP::OpenMP_C m ${CMAKE_DL_LIBS})
link_mock(test_safety_faults)

add_test_program(safety/unloading.c UNLINKED)
target_compile_definitions(test_safety_unloading PRIVATE LIBRARY="$<TARGET_FILE:anydnn>")
add_dependencies(test_safety_unloading anydnn)
