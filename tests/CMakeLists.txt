add_subdirectory(unit)
add_subdirectory(fuzz)
add_subdirectory(simulation)

# These cases mostly wait for the mirror's one-second intervals, so several run at once.
set(options_of_system.mirror --numprocesses=4 --dist=loadgroup)
set(options_of_system.console --numprocesses=3)
set(options_of_system.failover --numprocesses=4)
set(options_of_system.gateway --numprocesses=4)
set(options_of_system.readiness --numprocesses=4)
set(options_of_system.replication --numprocesses=3)
set(options_of_system.standby --numprocesses=4)
set(options_of_system.workers --numprocesses=3)

# Each folder of pytest files is one ctest test, whose cases share their Kafka brokers.
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
list(TRANSFORM files REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder ${folders})
  set(own_files ${files})
  list(FILTER own_files INCLUDE REGEX "^${folder}/[^/]*$")
  string(REPLACE "/" "." name ${folder})
  string(REGEX MATCH "^[^/]*" label ${folder})
  add_test(NAME ${name}
    COMMAND ${PROJECT_SOURCE_DIR}/tools/python -m pytest --quiet --durations=5 ${options_of_${name}} ${own_files}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 1500 ENVIRONMENT TWINLOG=$<TARGET_FILE:twinlog>)
  if(options_of_${name})
    # Under `ctest --parallel 2`, such a suite runs alone, and the others run in pairs.
    set_tests_properties(${name} PROPERTIES PROCESSORS 2)
  endif()
endforeach()
