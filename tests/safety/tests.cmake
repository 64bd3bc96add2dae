function(link_both_mocks target)
    link_mock(${target})
    target_link_libraries(${target} PRIVATE mock_opencl)
    target_link_options(${target} PRIVATE LINKER:--no-as-needed)
endfunction()

foreach(name bad_calls devices sizes threads)
    add_test_program(safety/${name}.c)
    link_both_mocks(test_safety_${name})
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
link_both_mocks(test_safety_faults)

add_test_program(safety/unloading.c UNLINKED)
target_compile_definitions(test_safety_unloading PRIVATE LIBRARY="$<TARGET_FILE:anydnn>")
add_dependencies(test_safety_unloading anydnn)

register_test(soak_opencl_mock test_soak ANYDNN_TEST_ENGINES=gpu ANYDNN_DEVICES=opencl
              "LD_LIBRARY_PATH=$<TARGET_FILE_DIR:mock_opencl>")

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME safety_every_function
         COMMAND Python3::Interpreter "${CMAKE_CURRENT_LIST_DIR}/every_function.py"
                 "${PROJECT_SOURCE_DIR}/include" $<TARGET_FILE:anydnn>)
# Python itself would need the sanitizer.
set_tests_properties(safety_every_function PROPERTIES LABELS unsanitized)

# With checks in them, the CPU's kernel sets take clang minutes if all is inlined. They share their
# source, so x86 checks one set only.
if(CMAKE_C_COMPILER_ID STREQUAL Clang AND CMAKE_C_FLAGS MATCHES -fsanitize=)
    file(GLOB kernel_sets "${PROJECT_SOURCE_DIR}/src/cpu/kernels/*.c")
    foreach(set IN LISTS kernel_sets)
        set(options -fno-sanitize=fuzzer-no-link -Dalways_inline=)
        if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64" AND set MATCHES "/(avx512|portable)[^/]*$")
            set(options -fno-sanitize=all -O0 -g0)
        endif()
        set_property(SOURCE "${set}" DIRECTORY "${PROJECT_SOURCE_DIR}"
                     APPEND PROPERTY COMPILE_OPTIONS ${options})
    endforeach()
endif()
if(CMAKE_C_COMPILER_ID STREQUAL Clang AND CMAKE_C_FLAGS MATCHES -fsanitize=thread)
    set_property(SOURCE "${PROJECT_SOURCE_DIR}/src/cpu/reference/contract.c" DIRECTORY "${PROJECT_SOURCE_DIR}"
                 APPEND PROPERTY COMPILE_DEFINITIONS __SANITIZE_THREAD__) # as gcc defines it
endif()
