# One test program for each library that has a folder here.
find_package(GTest REQUIRED)
add_custom_target(unit_tests)

get_property(folders GLOBAL PROPERTY TWINLOG_LIBRARY_FOLDERS)
foreach(folder ${folders})
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  if(NOT sources)
    continue()
  endif()
  string(REPLACE "/" "_" library ${folder})
  add_executable(${library}_test ${sources})
  target_link_libraries(${library}_test PRIVATE ${library} GTest::gmock GTest::gtest_main)
  target_compile_options(${library}_test PRIVATE -O0) # Optimising test bodies costs more time than it saves.
  add_dependencies(unit_tests ${library}_test)
  add_test(NAME unit.${library} COMMAND ${library}_test --gtest_brief=1 WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(unit.${library} PROPERTIES LABELS unit TIMEOUT 900)
endforeach()
