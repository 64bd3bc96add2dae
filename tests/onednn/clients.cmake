# The tests that need oneDNN's own headers, and so a C++ compiler.
if(ONEDNN_ROOT)
    include(CheckLanguage)
    check_language(CXX)
endif()
set(onednn_include "${ONEDNN_ROOT}/include")
if(NOT ONEDNN_ROOT OR NOT CMAKE_CXX_COMPILER OR NOT EXISTS "${onednn_include}/dnnl.hpp")
    foreach(name headers client client_on_our_headers)
        add_test(NAME onednn_${name} COMMAND sh -c "echo 'Needs ONEDNN_ROOT and C++.'; exit 77")
        set_tests_properties(onednn_${name} PROPERTIES SKIP_RETURN_CODE 77)
    endforeach()
    return()
endif()
enable_language(CXX)

add_test(NAME onednn_headers
         COMMAND sh "${CMAKE_CURRENT_LIST_DIR}/headers.sh" "${CMAKE_CXX_COMPILER}"
                 "${PROJECT_SOURCE_DIR}/include" "${onednn_include}")

# The include directories come in the order given, before those of the library.
function(add_onednn_client name)
    add_executable(test_${name} "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/client.cpp")
    target_include_directories(test_${name} PRIVATE ${ARGN})
    target_compile_options(test_${name} PRIVATE -Wno-shadow) # for dnnl.hpp
    target_link_libraries(test_${name} PRIVATE anydnn)
    add_test(NAME ${name}
             COMMAND sh -c "ANYDNN_DEVICES=\${ANYDNN_DEVICES-${TEST_DEVICES}} exec \"$0\""
                     $<TARGET_FILE:test_${name}>)
endfunction()

add_onednn_client(onednn_client "${onednn_include}")
add_onednn_client(onednn_client_on_our_headers "${PROJECT_SOURCE_DIR}/include" "${onednn_include}")
