file(GLOB support_sources CONFIGURE_DEPENDS unit/support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_definitions(test_support PRIVATE GS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC gs_cli avro cmocka)

# unit/ mirrors the source tree. unit/io/fs/test_local.c becomes the program and the test io_fs_local.
file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" unit/test_*.c)
add_custom_target(unit_tests)
foreach(source ${unit_tests})
    string(REGEX REPLACE "unit/(.*)/test_(.*)\\.c" "\\1_\\2" name ${source})
    string(REPLACE / _ name ${name})
    gs_program(${name} ${source})
    target_link_libraries(${name} PRIVATE test_support)
    add_dependencies(unit_tests ${name})
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT AWS_EC2_METADATA_DISABLED=true)
endforeach()

gs_program(fs_call e2e/support/fs_call.c)
target_link_libraries(fs_call PRIVATE test_support)

gs_program(table_call e2e/support/table_call.c)
target_link_libraries(table_call PRIVATE test_support)

# Lets the test act while a writer is in the middle of its swap.
target_link_options(table_stall PRIVATE -Wl,--wrap=gs_fs_publish)

# Lets the test set the clock of the registry's cache.
target_link_options(ingest_decoder PRIVATE -Wl,--wrap=gs_monotonic_ms)

# Other builds compile it too, so that it cannot rot.
add_library(fuzz_entry OBJECT fuzz/parsers.c)
target_include_directories(fuzz_entry PRIVATE "${PROJECT_SOURCE_DIR}")
if(GS_SANITIZER STREQUAL "fuzzer")
    gs_program(fuzz_parsers $<TARGET_OBJECTS:fuzz_entry>)
    target_link_options(fuzz_parsers PRIVATE -fsanitize=fuzzer)
endif()

# Lets the test choose how many threads the feed takes, and its topic's limit.
target_link_options(sink_feed PRIVATE -Wl,--wrap=gs_processor_count,--wrap=gs_kafka_message_limit)
