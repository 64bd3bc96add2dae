find_package(Threads REQUIRED)
find_path(CJSON_HEADERS cjson/cJSON.h)
find_library(CJSON_LIBRARY cjson)
if(NOT CJSON_HEADERS OR NOT CJSON_LIBRARY)
    message(FATAL_ERROR "The tool needs cJSON (Debian's libcjson-dev). "
                        "-DANYDNN_BUILD_TOOL=OFF builds the library without it.")
endif()
# The build folder gets a copy, so that it runs on a machine without cJSON.
get_filename_component(cjson_file "${CJSON_LIBRARY}" REALPATH)
if(cjson_file MATCHES "libcjson\\.so\\.1")
    configure_file("${cjson_file}" "${PROJECT_BINARY_DIR}/cjson/libcjson.so.1" COPYONLY)
    list(APPEND CMAKE_BUILD_RPATH "$ORIGIN/cjson")
endif()

file(GLOB shared CONFIGURE_DEPENDS builder/*.c kinds/*.c log/*.c measure/*.c parse/*.c)
add_library(anydnn_problems OBJECT describe.c error.c problem.c ${shared})
target_include_directories(anydnn_problems PUBLIC . PRIVATE "${CJSON_HEADERS}")
target_link_libraries(anydnn_problems PUBLIC anydnn Threads::Threads "${CJSON_LIBRARY}" m)
set_target_properties(anydnn_problems PROPERTIES
    POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

file(GLOB commands CONFIGURE_DEPENDS commands/*.c)
add_executable(anydnn_tool main.c ${commands})
target_link_libraries(anydnn_tool PRIVATE anydnn_problems)
set_target_properties(anydnn_tool PROPERTIES
    OUTPUT_NAME anydnn RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_library(anydnn_bridge MODULE bridge.c)
target_link_libraries(anydnn_bridge PRIVATE anydnn_problems)
set_target_properties(anydnn_bridge PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(cpu_timer ../bench/cpu_timer.c)
target_link_libraries(cpu_timer PRIVATE anydnn_problems)
set_target_properties(cpu_timer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(ANYDNN_BUILD_TESTS)
    add_executable(graph_attention ../bench/graph_attention.c)
    target_link_libraries(graph_attention PRIVATE anydnn)
    set_target_properties(graph_attention PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

    # The fit calls a copy of the library whose cost model it can change.
    anydnn_add_shared_library(anydnn_tunable OUTPUT_NAME anydnn_tunable)
    target_sources(anydnn_tunable PRIVATE ../bench/fit_constants.c)
    target_include_directories(anydnn_tunable PRIVATE "${PROJECT_SOURCE_DIR}/src")
    add_executable(fit_costs ../bench/fit_costs.c ../bench/fit_cases.c)
    target_include_directories(fit_costs PRIVATE "${CJSON_HEADERS}")
    target_link_libraries(fit_costs PRIVATE anydnn_tunable anydnn_problems)
    set_target_properties(fit_costs PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

    enable_testing()
    find_package(Python3 REQUIRED COMPONENTS Interpreter)
    file(GLOB scripts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/tool/tool_*.py)
    foreach(script IN LISTS scripts)
        get_filename_component(name "${script}" NAME_WE)
        add_test(NAME ${name} COMMAND Python3::Interpreter "${script}")
        set_tests_properties(${name} PROPERTIES
            ENVIRONMENT ANYDNN_BUILD=${PROJECT_BINARY_DIR} SKIP_RETURN_CODE 77)
    endforeach()

    add_executable(test_scratch_bound ../tests/tool/scratch_bound.c)
    target_link_libraries(test_scratch_bound PRIVATE anydnn_problems)
    file(GLOB suites LIST_DIRECTORIES false CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bench/suites/*)
    list(TRANSFORM suites PREPEND --batch=)
    foreach(card 75 86 90)
        add_test(NAME scratch_bound_sm_${card} COMMAND test_scratch_bound --engine=gpu ${suites})
        set(variables ANYDNN_DEVICES=cuda ANYDNN_MOCK_CARD=sm_${card} ANYDNN_VENDOR_KERNELS=trust
                      "LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/mock:$ENV{LD_LIBRARY_PATH}")
        set_tests_properties(scratch_bound_sm_${card} PROPERTIES
            ENVIRONMENT "${variables}" SKIP_RETURN_CODE 77)
    endforeach()
    file(GLOB suites CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bench/suites/cpu/*)
    list(TRANSFORM suites PREPEND --batch=)
    add_test(NAME scratch_bound_cpu COMMAND test_scratch_bound --engine=cpu ${suites})

    # Python cannot load a library that was built with a sanitizer.
    set_tests_properties(tool_runtime PROPERTIES LABELS unsanitized)
endif()
