# Bundles the dashboard for serve/page.c, which embeds it. scripts/build installs the packages.
set(web "${PROJECT_SOURCE_DIR}/serve/web")
set(page "${PROJECT_BINARY_DIR}/page")
set(bundles "${page}/app.js" "${page}/app.css" "${page}/worker.js")
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS "${web}/src/*")
file(GLOB esbuild "${web}/node_modules/@esbuild/*/bin/esbuild")

add_custom_command(OUTPUT ${bundles}
    COMMAND ${esbuild} app=src/main.tsx worker=maplibre-gl/dist/maplibre-gl-worker.mjs
        --bundle --external:/assets/* --minify --format=esm --target=es2022 --log-level=warning "--outdir=${page}"
    WORKING_DIRECTORY "${web}"
    DEPENDS ${web_sources} "${web}/package-lock.json"
    VERBATIM)

set_source_files_properties(serve/page.c PROPERTIES
    COMPILE_OPTIONS "-I${page};-I${web};-I${PROJECT_SOURCE_DIR}/serve"
    OBJECT_DEPENDS "${bundles};${web}/index.html;${web}/icon.svg;${PROJECT_SOURCE_DIR}/serve/openapi.json")
