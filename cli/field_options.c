#include "cli/field_options.h"

#include "core/number.h"
#include "core/text.h"

gs_file_options gs_split_file_options(char *spec)
{
    gs_file_options file = {0};
    const struct {
        const char *start, **value;
    } keys[] = {{",sheet=", &file.sublayer},
                {",sublayer=", &file.sublayer},
                {",encoding=", &file.encoding},
                {",crs=", &file.crs}};
    for (size_t at = strlen(spec); at-- > 0;) {
        for (size_t i = 0; i < GS_COUNT(keys); i++) {
            if (gs_text_starts_with(spec + at, keys[i].start)) {
                *keys[i].value = spec + at + strlen(keys[i].start);
                spec[at] = '\0';
            }
        }
    }
    return file;
}

gs_file_options gs_read_file_options(const gs_arguments *arguments)
{
    return (gs_file_options){.sublayer = gs_arguments_text(arguments, "sheet"),
                             .encoding = gs_arguments_text(arguments, "encoding"),
                             .crs = gs_arguments_text(arguments, "crs")};
}

gs_status gs_split_layer_option(char *spec, gs_layer_options *out, gs_error *err)
{
    gs_file_options file = gs_split_file_options(spec);
    char *equals = strchr(spec, '='), *colon = strrchr(spec, ':');
    if (!equals || equals == spec || !colon || colon <= equals + 1 || !colon[1])
        return gs_fail(err, GS_BAD_USAGE, "--layer takes NAME=FILE:ID_FIELD, not \"%s\"", spec);
    *equals = *colon = '\0';
    *out = (gs_layer_options){.name = spec,
                              .path = equals + 1,
                              .id_field = colon + 1,
                              .sublayer = file.sublayer,
                              .encoding = file.encoding,
                              .crs = file.crs};
    return GS_OK;
}

gs_status gs_read_field_options(const gs_arguments *arguments, gs_mapping_options *out,
                                gs_error *err)
{
    *out = (gs_mapping_options){
        .longitude = gs_arguments_text(arguments, "longitude"),
        .latitude = gs_arguments_text(arguments, "latitude"),
        .position = gs_arguments_text(arguments, "position"),
        .cell = *gs_arguments_all(arguments, "cell"),
        .time = gs_arguments_text(arguments, "time"),
        .times = {.formats = *gs_arguments_all(arguments, "time-format"),
                  .zone = gs_arguments_text(arguments, "time-zone"),
                  .date = gs_arguments_text(arguments, "date")},
    };
    const char *scale = gs_arguments_text(arguments, "scale");
    gs_number number;
    if (scale && gs_number_scan((gs_bytes){scale, strlen(scale)}, &number))
        out->scale = gs_number_nearest(&number);
    if (scale && !(out->scale > 0))
        return gs_fail(err, GS_BAD_USAGE, "--scale takes a number above 0, not \"%s\"", scale);
    return GS_OK;
}

gs_status gs_read_cell_options(const gs_arguments *arguments, gs_cell_options *out, gs_error *err)
{
    const gs_strings *key = gs_arguments_all(arguments, "cells-key");
    char *spec = gs_arguments_text(arguments, "cells");
    gs_file_options file = spec ? gs_split_file_options(spec) : (gs_file_options){0};
    *out = (gs_cell_options){.path = spec,
                             .sublayer = file.sublayer,
                             .crs = file.crs,
                             .encoding = file.encoding,
                             .key = (const char *const *)key->items,
                             .key_count = key->count,
                             .azimuth = gs_arguments_text(arguments, "cells-azimuth"),
                             .serves_all_events = !gs_arguments_text(arguments, "cell")};
    if (!out->path && (key->count > 0 || out->azimuth))
        return gs_fail(err, GS_BAD_USAGE, "%s needs --cells",
                       out->azimuth ? "--cells-azimuth" : "--cells-key");
    return GS_OK;
}
