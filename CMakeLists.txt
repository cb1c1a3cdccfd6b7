cmake_minimum_required(VERSION 3.22)
project(geosluice VERSION 0.2.0 LANGUAGES C CXX)

include(cmake/toolchain.cmake)
include(cmake/modules.cmake)

# Each folder sees its own headers and those of the folders after USES, and no others.
gs_module(core LINKS jansson yaml m icuuc)
gs_module(io USES core
    LINKS curl crypto krb5 gssapi_krb5 rdkafka thrift parquet arrow snappy z deflate zstd xxhash xml2 duckdb
    isal archive iconv gdal freexl
    aws-c-s3 aws-c-auth aws-c-http aws-c-io aws-c-sdkutils aws-c-common)
gs_module(table USES core io LINKS xxhash)
gs_module(ingest USES core io table LINKS icui18n icuuc simdjson xxhash crypto
    protobuf upb utf8_range absl_log_internal_check_op absl_log_internal_message)
# libprotobuf's inline code must be compiled as the library was.
set_source_files_properties(ingest/protobuf/compiler.cpp PROPERTIES COMPILE_DEFINITIONS NDEBUG)
gs_module(index USES core io table ingest LINKS gdal geos_c proj rocksdb h3 xxhash dl)
gs_module(enrich USES core io index ingest)
gs_module(sink USES core io index table ingest enrich)
gs_module(catalog USES core io index table LINKS xml2 sqlite3 crypto icuuc stemmer xxhash curl)
gs_module(query USES core io index table ingest enrich sink catalog)
gs_module(pipeline USES core io index table ingest enrich sink catalog query)
gs_module(serve USES core io index table ingest enrich sink catalog query pipeline
    LINKS microhttpd ssl crypto)
gs_module(cli USES core io index table ingest enrich sink catalog query pipeline serve)

include(cmake/page.cmake)

gs_program(geosluice cli/main.c)
set_source_files_properties(cli/main.c cli/manual.c PROPERTIES
    COMPILE_DEFINITIONS GS_VERSION="${PROJECT_VERSION}")

add_library(maidenhead MODULE examples/maidenhead.c)
target_include_directories(maidenhead PRIVATE "${PROJECT_SOURCE_DIR}")

include(cmake/package.cmake)

enable_testing()
add_subdirectory(tests)
add_subdirectory(bench)
