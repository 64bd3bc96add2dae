file(GLOB emulations CONFIGURE_DEPENDS matrix/*.cl)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/emulation_sources)
add_custom_command(
    OUTPUT ${embedded}.c ${embedded}.h
    COMMAND ${CMAKE_COMMAND} "-DFILES=${emulations}" -DOUTPUT=${embedded}
            -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${emulations}
    VERBATIM)
add_library(chip_layer MODULE matrix/chip_layer.c ${embedded}.c)
target_include_directories(chip_layer PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_test_program(matrix/facts.c UNLINKED)
target_link_libraries(test_matrix_facts PRIVATE anydnn_objects)

# These run the tool. All but two of self_test.py's tests need what matrix/ci.sh installs.
find_package(Python3 COMPONENTS Interpreter)
if(Python3_FOUND AND ANYDNN_BUILD_TOOL)
    foreach(script self_test emulated compiled)
        string(REPLACE self_test guard name ${script}) # the name that `anydnn info` shows
        add_test(NAME matrix_${name}
                 COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/matrix/${script}.py)
        set_tests_properties(matrix_${name} PROPERTIES
            ENVIRONMENT ANYDNN_BUILD=${PROJECT_BINARY_DIR} SKIP_RETURN_CODE 77)
    endforeach()
endif()
