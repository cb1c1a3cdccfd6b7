cmake_minimum_required(VERSION 3.22)
project(geosluice VERSION 0.1.0 LANGUAGES C CXX)

include(cmake/toolchain.cmake)
include(cmake/modules.cmake)

# Each folder sees its own headers and those of the folders after USES, and no others.
gs_module(core LINKS jansson yaml m icuuc)
gs_module(io USES core
    LINKS curl crypto krb5 gssapi_krb5 rdkafka thrift parquet arrow snappy z deflate zstd xxhash xml2)
gs_module(index USES core LINKS gdal geos_c proj rocksdb h3 xxhash dl)
gs_module(ingest USES core io LINKS icui18n icuuc simdjson z xxhash)
gs_module(enrich USES core index)
gs_module(table USES core io)
gs_module(sink USES core io table)
gs_module(query USES core io index table LINKS duckdb)
gs_module(catalog USES core io index table LINKS xml2 sqlite3 crypto icuuc stemmer xxhash curl)
gs_module(pipeline USES core io index ingest enrich table sink query catalog LINKS crypto)
gs_module(serve USES core io index ingest enrich table sink query catalog pipeline
    LINKS microhttpd)

include(cmake/page.cmake)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
gs_program(geosluice ${cli_sources})
target_compile_definitions(geosluice PRIVATE GS_VERSION="${PROJECT_VERSION}")

add_library(maidenhead MODULE examples/maidenhead.c)
target_include_directories(maidenhead PRIVATE "${PROJECT_SOURCE_DIR}")

include(cmake/package.cmake)

enable_testing()
add_subdirectory(tests)
add_subdirectory(bench)
