# find_package(anydnn) gives anydnn::anydnn and anydnn::static.
include(${CMAKE_CURRENT_LIST_DIR}/anydnn-targets.cmake)
