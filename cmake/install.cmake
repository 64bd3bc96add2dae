# What `cmake --install` and CPack deliver. Every file finds the others by a relative path.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# oneDNN's headers and library have the same names as ours, so neither goes where a compiler or the
# loader looks unasked.
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/anydnn)
set(dropin ${CMAKE_INSTALL_LIBDIR}/anydnn/dropin)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/anydnn)
set(staged ${PROJECT_BINARY_DIR}/package)

function(anydnn_install_path result from to)
    get_filename_component(from ${from} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
    get_filename_component(to ${to} ABSOLUTE BASE_DIR ${CMAKE_INSTALL_PREFIX})
    file(RELATIVE_PATH path ${from} ${to})
    set(${result} ${path} PARENT_SCOPE)
endfunction()

function(anydnn_install_pkg_config name version folder library_folder)
    anydnn_install_path(to_library ${folder} ${library_folder})
    anydnn_install_path(to_headers ${folder} ${headers})
    configure_file(cmake/library.pc.in ${staged}/${name}.pc @ONLY)
    install(FILES ${staged}/${name}.pc DESTINATION ${folder})
endfunction()

install(DIRECTORY include/ DESTINATION ${headers})
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})

install(TARGETS anydnn anydnn_static EXPORT anydnn INCLUDES DESTINATION ${headers})
install(EXPORT anydnn NAMESPACE anydnn:: FILE anydnn-targets.cmake DESTINATION ${package})
write_basic_package_version_file(${staged}/anydnn-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES cmake/anydnn-config.cmake ${staged}/anydnn-config-version.cmake
        DESTINATION ${package})
anydnn_install_pkg_config(anydnn ${PROJECT_VERSION} ${CMAKE_INSTALL_LIBDIR}/pkgconfig
                          ${CMAKE_INSTALL_LIBDIR})

set(onednn_version 3.13.0)
install(TARGETS anydnn_dropin EXPORT dnnl DESTINATION ${dropin} INCLUDES DESTINATION ${headers})
install(FILES ${debian_link} DESTINATION ${dropin})
install(EXPORT dnnl NAMESPACE DNNL:: FILE dnnl-targets.cmake DESTINATION ${dropin})
write_basic_package_version_file(${staged}/dnnl-config-version.cmake VERSION ${onednn_version}
                                 COMPATIBILITY SameMajorVersion)
install(FILES cmake/dnnl-config.cmake ${staged}/dnnl-config-version.cmake DESTINATION ${dropin})
anydnn_install_pkg_config(dnnl ${onednn_version} ${dropin} ${dropin})

if(TARGET anydnn_ort)
    install(TARGETS anydnn_ort DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

if(TARGET anydnn_tool)
    anydnn_install_path(to_library ${CMAKE_INSTALL_BINDIR} ${CMAKE_INSTALL_LIBDIR})
    set_target_properties(anydnn_tool PROPERTIES INSTALL_RPATH $ORIGIN/${to_library})
    install(TARGETS anydnn_tool)
endif()

if(top_level)
    set(CPACK_GENERATOR TGZ DEB)
    set(CPACK_PACKAGE_CONTACT anydnn CACHE STRING "The maintainer that the .deb names")
    set(CPACK_STRIP_FILES ON)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION libs)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_SUGGESTS ocl-icd-libopencl1)
    file(WRITE ${staged}/triggers "activate-noawait ldconfig\n")
    set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${staged}/triggers)
    include(CPack)
endif()
