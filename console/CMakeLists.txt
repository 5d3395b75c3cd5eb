twinlog_library(PUBLIC console_api PRIVATE console_metrics engine Poco::Foundation)

# The files of web/ become the table that pages.h declares.
file(GLOB pages CONFIGURE_DEPENDS web/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
set(entries "")
foreach(page ${pages})
  cmake_path(GET page FILENAME name)
  file(READ ${page} text)
  string(APPEND entries "{\"${name}\", R\"page(${text})page\"},\n")
endforeach()
configure_file(pages.cc.in pages.cc @ONLY)
target_sources(console PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/pages.cc)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/pages.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
