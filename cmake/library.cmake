# The library: anydnn_objects, and from it libanydnn.so, libanydnn.a and the drop-in libdnnl.so.3.
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
include(cmake/format_tags.cmake)

# Kernel sources become string constants: src/gpu/kernels/portable/map.cl is source_map_cl.
set(generated ${PROJECT_BINARY_DIR}/generated)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS src/gpu/kernels/*)
foreach(name conversions formulas derivatives integer_formulas interpolation logsumexp rng)
    list(APPEND kernels ${PROJECT_SOURCE_DIR}/src/ir/${name}.h)
endforeach()
add_custom_command(
    OUTPUT ${generated}/kernel_sources.c ${generated}/kernel_sources.h
    COMMAND ${CMAKE_COMMAND} "-DFILES=${kernels}" -DOUTPUT=${generated}/kernel_sources
            -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
    DEPENDS ${kernels} cmake/embed.cmake
    COMMENT "Embedding kernel sources"
    VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
add_library(anydnn_objects OBJECT ${sources} ${generated}/kernel_sources.c)
set_target_properties(anydnn_objects PROPERTIES POSITION_INDEPENDENT_CODE ON
                                                C_VISIBILITY_PRESET hidden)
target_include_directories(anydnn_objects PUBLIC include src ${generated})
target_compile_definitions(anydnn_objects PRIVATE ANYDNN_VERSION="${PROJECT_VERSION}")
target_compile_options(anydnn_objects PRIVATE -fno-math-errno -fstack-clash-protection)
# Every call must fit a stack of 64 KB. Sanitizers and unoptimised builds have larger frames.
if(NOT CMAKE_C_FLAGS MATCHES -fsanitize)
    target_compile_options(anydnn_objects PRIVATE $<$<CONFIG:Release>:-Wframe-larger-than=16384>)
endif()
# The API's parameters have the names of our types: engine, stream, memory.
file(GLOB_RECURSE api_sources src/api/*.c)
set_source_files_properties(${api_sources} PROPERTIES COMPILE_OPTIONS -Wno-shadow)
# The CPU kernels are compiled once for each instruction set, and chosen at run time.
function(kernel_options name)
    set_source_files_properties(src/cpu/kernels/${name}.c PROPERTIES COMPILE_OPTIONS
                                "-fno-trapping-math;-ffp-contract=fast;${ARGN}")
endfunction()
kernel_options(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
    set(avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mprefer-vector-width=512)
    kernel_options(avx2 -mavx2 -mfma -mf16c)
    kernel_options(amx ${avx512} -mamx-tile -mamx-int8 -mamx-bf16)
    kernel_options(avx512 ${avx512})
endif()
target_link_libraries(anydnn_objects PUBLIC OpenMP::OpenMP_C Threads::Threads m ${CMAKE_DL_LIBS})

set(public_headers $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

function(anydnn_add_shared_library target)
    add_library(${target} SHARED)
    target_link_libraries(${target} PRIVATE anydnn_objects)
    target_include_directories(${target} INTERFACE ${public_headers})
    # Drivers keep threads and callbacks, so the library stays loaded after dlclose.
    target_link_options(${target} PRIVATE LINKER:-z,nodelete LINKER:-z,defs LINKER:-Bsymbolic
                        LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
    set_target_properties(${target} PROPERTIES ${ARGN})
endfunction()

anydnn_add_shared_library(anydnn LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
anydnn_add_shared_library(anydnn_dropin LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/dropin
                          OUTPUT_NAME dnnl EXPORT_NAME dnnl SOVERSION 3)
# A wheel cannot hold links, so there the library has its plain name.
if(NOT SKBUILD_PROJECT_NAME STREQUAL "anydnn")
    set_target_properties(anydnn PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR})
endif()
# Debian gives oneDNN a soname of its own.
set(debian_link ${PROJECT_BINARY_DIR}/dropin/libdnnl.so.3.6)
add_custom_command(TARGET anydnn_dropin POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E create_symlink libdnnl.so.3 ${debian_link})

# The archive holds one object whose inner names are local, so that none clashes with a program's.
set(merged ${generated}/anydnn.o)
add_custom_command(
    OUTPUT ${merged}
    COMMAND ${CMAKE_LINKER} -r -o ${merged} $<TARGET_OBJECTS:anydnn_objects>
    COMMAND ${CMAKE_OBJCOPY} --wildcard -G dnnl_* -G anydnn_* ${merged}
    DEPENDS anydnn_objects $<TARGET_OBJECTS:anydnn_objects>
    COMMENT "Merging the static library's objects"
    COMMAND_EXPAND_LISTS VERBATIM)
add_library(anydnn_static STATIC ${merged})
target_include_directories(anydnn_static INTERFACE ${public_headers})
target_link_libraries(anydnn_static INTERFACE ${OpenMP_C_LIB_NAMES} -pthread m ${CMAKE_DL_LIBS})
set_target_properties(anydnn_static PROPERTIES OUTPUT_NAME anydnn EXPORT_NAME static
                                               LINKER_LANGUAGE C)

add_library(anydnn::anydnn ALIAS anydnn)
add_library(anydnn::static ALIAS anydnn_static)
