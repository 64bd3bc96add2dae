# Part of anydnn's build. Configured by itself, it builds the same sources against oneDNN:
#   cmake -S examples -B build-onednn -DONEDNN_ROOT=PREFIX
cmake_minimum_required(VERSION 3.18)

if(NOT TARGET anydnn)
    project(examples LANGUAGES C)
    find_path(ONEDNN_HEADERS oneapi/dnnl/dnnl.h HINTS "${ONEDNN_ROOT}/include" REQUIRED)
    find_library(ONEDNN_LIBRARY dnnl HINTS "${ONEDNN_ROOT}/lib" REQUIRED)
    add_compile_definitions(_GNU_SOURCE)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)
pkg_check_modules(STB REQUIRED IMPORTED_TARGET stb)
pkg_check_modules(EXIF REQUIRED libexif)
# The archive, where there is one, so that the build folder runs on a machine without libexif.
find_library(EXIF_LIBRARY NAMES libexif.a exif HINTS ${EXIF_LIBRARY_DIRS} REQUIRED)

set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_library(examples_common STATIC
    common/device.c common/failure.c common/file.c common/image.c common/number.c
    common/orientation.c common/pipeline.c common/safetensors.c common/speed.c common/type.c)
target_include_directories(examples_common PUBLIC . PRIVATE ${EXIF_INCLUDE_DIRS})
target_link_libraries(examples_common PUBLIC PkgConfig::CJSON PkgConfig::STB "${EXIF_LIBRARY}" m)
target_link_options(examples_common INTERFACE LINKER:--as-needed)
if(TARGET anydnn)
    target_link_libraries(examples_common PUBLIC anydnn)
    target_compile_definitions(examples_common PRIVATE WITH_ANYDNN)
else()
    target_link_libraries(examples_common PUBLIC "${ONEDNN_LIBRARY}")
    target_include_directories(examples_common SYSTEM PUBLIC "${ONEDNN_HEADERS}")
endif()

add_library(resnet50_objects OBJECT classify/resnet50.c classify/weights.c)
target_link_libraries(resnet50_objects PUBLIC examples_common)

add_library(resnet50 SHARED)
target_link_libraries(resnet50 PRIVATE resnet50_objects)

add_executable(classify classify/labels.c classify/main.c classify/options.c)
target_link_libraries(classify PRIVATE resnet50_objects)

find_package(ZLIB REQUIRED)
find_package(MPI QUIET COMPONENTS C)
add_executable(train train/dataset.c train/main.c train/network.c train/options.c)
target_link_libraries(train PRIVATE examples_common ZLIB::ZLIB)
if(MPI_FOUND AND TARGET anydnn)
    target_sources(train PRIVATE train/nccl.c train/communicator_mpi.c)
    target_link_libraries(train PRIVATE MPI::MPI_C ${CMAKE_DL_LIBS})
else()
    target_sources(train PRIVATE train/communicator_alone.c)
endif()

# BERT with attention as matmul and softmax, which needs nothing beyond oneDNN's API.
add_executable(embed_composed text/attention_composed.c text/bert.c text/checkpoint.c text/embed.c
               text/layers.c text/request.c)
target_link_libraries(embed_composed PRIVATE examples_common)

set_target_properties(classify embed_composed resnet50 train PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}"
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

if(TARGET anydnn)
    add_executable(custom_activation custom_activation.c)
    target_link_libraries(custom_activation PRIVATE anydnn m)

    add_library(text_objects OBJECT text/attention_fused.c text/bert.c text/checkpoint.c
                text/gpt2.c text/layers.c)
    target_link_libraries(text_objects PUBLIC examples_common)
    add_library(bert SHARED)
    target_link_libraries(bert PRIVATE text_objects)
    foreach(program embed generate)
        add_executable(${program} text/${program}.c text/request.c)
        target_link_libraries(${program} PRIVATE text_objects)
    endforeach()

    add_executable(startup ../bench/startup.c)
    target_link_libraries(startup PRIVATE resnet50_objects ${CMAKE_DL_LIBS})
    target_link_options(startup PRIVATE LINKER:--wrap=dnnl_primitive_create)
    foreach(kind reorder convolution_forward pooling_forward inner_product_forward softmax_forward)
        target_link_options(startup PRIVATE LINKER:--wrap=dnnl_${kind}_primitive_desc_create)
    endforeach()
    set_target_properties(bert custom_activation embed generate startup PROPERTIES
        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}"
        LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
endif()

if(ANYDNN_BUILD_TESTS)
    enable_testing()
    add_subdirectory(../tests/examples tests)
endif()
