# Declares the current folder as one static library, named after its path: common/base is common_base.
# Its sources are the folder's .cc files. PUBLIC and PRIVATE list all that it may use.
function(twinlog_library)
  cmake_parse_arguments(ARG "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  string(REPLACE "/" "_" name ${folder})
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE} twinlog_warnings)
  set_property(GLOBAL APPEND PROPERTY TWINLOG_LIBRARY_FOLDERS ${folder})
endfunction()

# Adds every library in a top-level folder, and the folder's own if it has one.
function(twinlog_add_layer layer)
  file(GLOB lists CONFIGURE_DEPENDS ${layer}/*/CMakeLists.txt ${layer}/CMakeLists.txt)
  foreach(list ${lists})
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()
