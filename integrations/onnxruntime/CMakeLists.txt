# libanydnn_ort.so, the plug-in for ONNX Runtime. It lies beside libanydnn.so wherever it goes.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(anydnn_ort MODULE ${sources})
target_link_libraries(anydnn_ort PRIVATE anydnn Threads::Threads)
target_compile_definitions(anydnn_ort PRIVATE ANYDNN_VERSION="${PROJECT_VERSION}")
# A tensor may outlive the registration, and then still calls its allocator.
target_link_options(anydnn_ort PRIVATE LINKER:-z,nodelete LINKER:-z,defs)
set_target_properties(anydnn_ort PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                            C_VISIBILITY_PRESET hidden
                                            INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
