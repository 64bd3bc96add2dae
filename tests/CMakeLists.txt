set(ONEDNN_ROOT "" CACHE PATH "Prefix of a real oneDNN 3.13 for the tests to compare with")

find_package(Threads REQUIRED)
find_path(CMOCKA_INCLUDE_DIR cmocka.h REQUIRED)
find_library(CMOCKA_LIBRARY cmocka REQUIRED)
# A copy lies beside the programs, so that the build folder runs on a machine without cmocka.
get_filename_component(cmocka_file "${CMOCKA_LIBRARY}" REALPATH)
configure_file("${cmocka_file}" libcmocka.so.0 COPYONLY)
set(CMAKE_BUILD_RPATH "$ORIGIN")

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c support/families/*.c ../tool/builder/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC . "${PROJECT_SOURCE_DIR}/include" ../tool)
target_link_libraries(test_support PUBLIC m Threads::Threads ${CMAKE_DL_LIBS})
if(ONEDNN_ROOT)
    file(GLOB onednn_files "${ONEDNN_ROOT}/lib*/libdnnl.so.3" "${ONEDNN_ROOT}/lib/*/libdnnl.so.3")
    if(NOT onednn_files)
        message(FATAL_ERROR "ONEDNN_ROOT is ${ONEDNN_ROOT}, which has no lib/libdnnl.so.3")
    endif()
    list(GET onednn_files 0 ONEDNN_LIBRARY)
    set_property(SOURCE support/library.c PROPERTY COMPILE_DEFINITIONS
                 "ONEDNN_LIBRARY=\"${ONEDNN_LIBRARY}\"")
endif()

function(register_test name program)
    add_test(NAME ${name} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/verdict.sh" $<TARGET_FILE:${program}>)
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "${ARGN}")
endfunction()

# The longest test is cut in shards, and ctest starts with the costliest, so that no core idles.
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
set(ANYDNN_TEST_SHARDS ${cores} CACHE STRING "Tests among which the GPUs' random problems are shared")
function(register_gpu_tests name)
    if(name STREQUAL engines)
        math(EXPR last "${ANYDNN_TEST_SHARDS} - 1")
        foreach(shard RANGE ${last})
            register_test(engines_gpu_${shard} test_engines
                          ANYDNN_TEST_ENGINES=gpu ANYDNN_TEST_SHARD=${shard}/${ANYDNN_TEST_SHARDS})
            set_tests_properties(engines_gpu_${shard} PROPERTIES LABELS gpu COST 3)
        endforeach()
    else()
        register_test(${name}_gpu test_${name} ANYDNN_TEST_ENGINES=gpu)
        set_tests_properties(${name}_gpu PROPERTIES LABELS gpu COST 1)
    endif()
endfunction()

# The tests in these folders are named after their files alone: numerics/huge.c is test_huge.
set(subjects api numerics primitives random runtime)

# Any other has its folder in its name: onednn/primitives.c becomes the test onednn_primitives and
# the program test_onednn_primitives. With UNLINKED, it is not linked to the library.
function(add_test_program source)
    string(REGEX REPLACE "\\.c$" "" name "${source}")
    list(JOIN subjects | any_subject)
    string(REGEX REPLACE "^(${any_subject})/" "" name "${name}")
    string(REPLACE "/" "_" name "${name}")
    add_executable(test_${name} "${source}")
    target_include_directories(test_${name} PRIVATE "${CMOCKA_INCLUDE_DIR}")
    target_link_libraries(test_${name} PRIVATE test_support "${CMOCKA_LIBRARY}")
    if(source MATCHES "^internal/")
        target_include_directories(test_${name} PRIVATE "${PROJECT_SOURCE_DIR}/src")
        target_link_libraries(test_${name} PRIVATE anydnn_objects)
    elseif(NOT "UNLINKED" IN_LIST ARGN)
        target_link_libraries(test_${name} PRIVATE anydnn)
    endif()

    # What runs on every engine is two tests, so that a missing GPU shows as a skip.
    file(STRINGS "${source}" runs_on_every_engine REGEX "test_every_device\\(")
    if(runs_on_every_engine)
        register_test(${name}_cpu test_${name} ANYDNN_TEST_ENGINES=cpu)
        register_gpu_tests(${name})
    else()
        register_test(${name} test_${name})
    endif()
endfunction()

list(TRANSFORM subjects APPEND /*.c OUTPUT_VARIABLE patterns)
file(GLOB test_sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
     *.c ${patterns} onednn/*.c internal/*.c)
foreach(source IN LISTS test_sources)
    add_test_program("${source}")
endforeach()
target_link_options(test_internal_amx_tiles PRIVATE LINKER:--wrap=choose_kernels,--wrap=choose_amx_kernels)
set_tests_properties(onednn_primitives PROPERTIES COST 2)
set_property(TEST small_stack_cpu APPEND PROPERTY ENVIRONMENT OMP_STACKSIZE=64K)
set_tests_properties(harness PROPERTIES ENVIRONMENT "VERDICT=${CMAKE_CURRENT_SOURCE_DIR}/verdict.sh")

add_test(NAME exports COMMAND sh "${CMAKE_CURRENT_SOURCE_DIR}/api/exports.sh" "${PROJECT_SOURCE_DIR}/include"
         $<TARGET_FILE:anydnn> $<TARGET_FILE:anydnn_dropin>)

include("${CMAKE_CURRENT_SOURCE_DIR}/onednn/clients.cmake")
foreach(suite cpu cuda hip matrix onnxruntime safety fuzz)
    include("${CMAKE_CURRENT_SOURCE_DIR}/${suite}/tests.cmake")
endforeach()

find_library(OPENCL_LIBRARY NAMES OpenCL libOpenCL.so.1 REQUIRED)
target_link_libraries(test_opencl_interop PRIVATE "${OPENCL_LIBRARY}")

# A locale with a decimal comma, beside the programs, since few systems have one installed.
find_program(LOCALEDEF localedef)
if(LOCALEDEF AND NOT EXISTS "${CMAKE_CURRENT_BINARY_DIR}/de_DE")
    execute_process(COMMAND "${LOCALEDEF}" -i de_DE -f ISO-8859-1 "${CMAKE_CURRENT_BINARY_DIR}/de_DE"
                    OUTPUT_QUIET ERROR_QUIET)
endif()

foreach(name forking thread_state)
    target_link_libraries(test_${name} PRIVATE OpenMP::OpenMP_C)
endforeach()

include("${CMAKE_CURRENT_SOURCE_DIR}/long.cmake")
