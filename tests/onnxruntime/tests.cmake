# The other tests here need Python packages, and ci.sh runs them.
find_path(ORT_INCLUDE_DIR onnxruntime_ep_c_api.h HINTS ENV ORT_ROOT
          PATH_SUFFIXES include include/onnxruntime include/onnxruntime/core/session)
add_test_program(onnxruntime/prototypes.c UNLINKED)
target_include_directories(test_onnxruntime_prototypes PRIVATE "${PROJECT_SOURCE_DIR}/integrations")
if(ORT_INCLUDE_DIR)
    target_include_directories(test_onnxruntime_prototypes SYSTEM PRIVATE "${ORT_INCLUDE_DIR}")
endif()
