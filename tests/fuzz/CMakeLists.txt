# One libFuzzer program for each file. Only tools/fuzz builds them; they are declared in every build of
# the tests so that tools/lint checks them.
add_custom_target(fuzzers)

function(twinlog_fuzzer name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cc)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endfunction()

twinlog_fuzzer(batches engine_replica)
twinlog_fuzzer(jaas common_security)
twinlog_fuzzer(jks common_security OpenSSL::Crypto)
twinlog_fuzzer(properties common_config)
twinlog_fuzzer(requests common_protocol)
twinlog_fuzzer(responses common_protocol)
twinlog_fuzzer(sasl common_security)
twinlog_fuzzer(segments engine_replica)
