# Batches for the CPU's rarer paths, which the tool compares with the reference.
set(batches "${CMAKE_CURRENT_LIST_DIR}")

function(register_batch name program batch)
    add_test(NAME ${name} COMMAND ${program} check --engine=cpu "--batch=${batches}/${batch}.batch")
    set_tests_properties(${name} PROPERTIES ENVIRONMENT "${ARGN}" SKIP_RETURN_CODE 77)
endfunction()
register_batch(cpu_paths anydnn_tool paths)
register_batch(cpu_wide anydnn_tool wide)

add_test(NAME cpu_wide_vector_paths COMMAND anydnn_tool bench --engine=cpu --max-ms-per-prb=1 --shares=off
         "--batch=${batches}/wide.batch")
set_tests_properties(cpu_wide_vector_paths PROPERTIES
    ENVIRONMENT ONEDNN_VERBOSE=plan FAIL_REGULAR_EXPRESSION ",task [0-9]+ by plain_")

# The lesser kernel sets. Under the limit SSE41, x86 runs the portable one.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
    register_batch(cpu_paths_without_amx anydnn_tool paths ONEDNN_MAX_CPU_ISA=AVX512_CORE_BF16)
    register_batch(cpu_paths_without_vnni anydnn_tool paths ONEDNN_MAX_CPU_ISA=AVX512_CORE)
    register_batch(cpu_paths_avx2_vnni anydnn_tool paths ONEDNN_MAX_CPU_ISA=AVX2_VNNI)
    foreach(isa AVX2 SSE41)
        string(TOLOWER ${isa} suffix)
        register_test(engines_cpu_${suffix} test_engines ANYDNN_TEST_ENGINES=cpu
                      ANYDNN_TEST_SCALE=0.25 ONEDNN_MAX_CPU_ISA=${isa})
        register_test(internal_vector_${suffix} test_internal_vector ONEDNN_MAX_CPU_ISA=${isa})
        register_batch(cpu_paths_${suffix} anydnn_tool paths ONEDNN_MAX_CPU_ISA=${isa})
        register_batch(cpu_wide_${suffix} anydnn_tool wide ONEDNN_MAX_CPU_ISA=${isa})
    endforeach()

    # This library comes before the usual one, and so hides it.
    add_library(with_dot_products SHARED cpu/dot_products.c)
    target_include_directories(with_dot_products PRIVATE "${PROJECT_SOURCE_DIR}/src")
    target_link_libraries(with_dot_products PRIVATE anydnn_objects)
    target_link_options(with_dot_products PRIVATE LINKER:--wrap=cpu_isa,--wrap=x86_vector)
    file(GLOB commands CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tool/commands/*.c")
    add_executable(tool_with_dot_products "${PROJECT_SOURCE_DIR}/tool/main.c" ${commands})
    target_link_libraries(tool_with_dot_products PRIVATE with_dot_products anydnn_problems)
    register_batch(cpu_dot_products tool_with_dot_products dot_products)
    register_batch(cpu_dot_products_avx2 tool_with_dot_products dot_products ONEDNN_MAX_CPU_ISA=AVX2)
endif()
