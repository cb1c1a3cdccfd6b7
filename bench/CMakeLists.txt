# NAME.c becomes the program bench_NAME. scripts/bench runs them, except for those in support/.
file(GLOB programs CONFIGURE_DEPENDS *.c support/*.c)
foreach(source ${programs})
    get_filename_component(name ${source} NAME_WE)
    gs_program(bench_${name} ${source})
endforeach()
target_link_libraries(bench_decode PRIVATE avro)
