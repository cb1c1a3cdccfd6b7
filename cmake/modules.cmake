# A folder's headers are reached through a directory that holds a link to that folder alone, so an
# include that the layering forbids does not compile.
function(gs_headers_of folder out)
    set(view "${PROJECT_BINARY_DIR}/include/${folder}")
    file(MAKE_DIRECTORY "${view}")
    file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}" "${view}/${folder}" SYMBOLIC)
    set(${out} "${view}" PARENT_SCOPE)
endfunction()

# gs_module(FOLDER [USES folder...] [LINKS library...]) builds FOLDER as the library gs_FOLDER.
function(gs_module folder)
    cmake_parse_arguments(arg "" "" "USES;LINKS" ${ARGN})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c ${folder}/*.cpp)
    list(FILTER sources EXCLUDE REGEX /main\\.c$)
    add_library(gs_${folder} STATIC ${sources})
    foreach(visible ${folder} ${arg_USES})
        gs_headers_of(${visible} view)
        target_include_directories(gs_${folder} PRIVATE "${view}")
    endforeach()
    list(TRANSFORM arg_USES PREPEND gs_)
    target_link_libraries(gs_${folder} PUBLIC ${arg_USES} ${arg_LINKS})
endfunction()

# gs_program(NAME source...) builds a program that may use every folder.
function(gs_program name)
    add_executable(${name} ${ARGN})
    target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}")
    target_link_libraries(${name} PRIVATE gs_cli)
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
    # librdkafka allocates each message on one thread and we free it on another, and each commit
    # frees buffers that the next wants back. glibc's allocator locks for the first and returns the
    # second to the kernel. Sanitizers bring their own.
    if(NOT GS_SANITIZER)
        target_link_libraries(${name} PRIVATE tcmalloc_minimal)
    endif()
endfunction()
