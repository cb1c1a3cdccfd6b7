set(GS_PREFIX "${PROJECT_SOURCE_DIR}/.deps/prefix" CACHE PATH "Where environment.yml is installed")
set(GS_SANITIZER "" CACHE STRING "Empty, address (with UBSan), thread or fuzzer")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# Assertions stay on: they guard batches, not rows, and cost nothing that can be measured.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1 -ftree-vectorize -fno-trapping-math")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
# Fused multiply-adds would make geometric results depend on the processor.
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Werror -ffp-contract=off -pthread
    $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes> $<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes>)
include_directories(SYSTEM "${GS_PREFIX}/include" "${GS_PREFIX}/include/libxml2")

# An RPATH, unlike a RUNPATH, also applies to the libraries' own dependencies, so that the system's
# Avro C and the prefix share one jansson, one zlib and one C++ runtime.
set(CMAKE_BUILD_RPATH "${GS_PREFIX}/lib")
add_link_options(-pthread "-L${GS_PREFIX}/lib" -Wl,--disable-new-dtags -Wl,--as-needed)

if(GS_SANITIZER STREQUAL "address")
    set(sanitize -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all -O1)
elseif(GS_SANITIZER STREQUAL "thread")
    # Its tests have few rows, so the build takes longer than they do.
    set(sanitize -fsanitize=thread -O0)
elseif(GS_SANITIZER STREQUAL "fuzzer")
    set(sanitize -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -O1 -Wno-error)
endif()
if(GS_SANITIZER)
    add_compile_options(${sanitize} -fno-omit-frame-pointer)
    add_link_options(${sanitize})
endif()
