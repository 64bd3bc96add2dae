# A format tag's name spells its layout, so the public enum is the only list of them. This turns
# its entries, up to the aliases, into strings for src/core/tensor/tags.c.
set(tags_header ${PROJECT_SOURCE_DIR}/include/oneapi/dnnl/dnnl_format_tags.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${tags_header})
file(READ ${tags_header} tags)
string(REGEX MATCH "dnnl_a,.*dnnl_format_tag_last," tags "${tags}")
string(REGEX REPLACE "dnnl_([A-Za-z0-9_]+)" "\"\\1\"" tags "${tags}")
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/format_tags.inc CONTENT "${tags}\n")
