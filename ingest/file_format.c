#include "ingest/file_format.h"

#include "core/text.h"
#include "io/gdal/dataset.h"

enum {
    GEOJSON_DETECT_BYTES = 1024
};

/* A file that none of these detects is read as CSV. */
static const gs_file_format *const formats[] = {
    &gs_csv_format,  &gs_json_format,     &gs_parquet_format, &gs_orc_format,
    &gs_avro_format, &gs_workbook_format, &gs_vector_format,
};

static const gs_file_format *format_named(const char *name)
{
    for (size_t i = 0; i < GS_COUNT(formats); i++)
        for (const char *const *known = formats[i]->names; *known; known++)
            if (gs_text_is_word(gs_bytes_of(name), *known))
                return formats[i];
    return NULL;
}

static const gs_file_format *format_by_contents(gs_bytes start)
{
    for (size_t i = 0; i < GS_COUNT(formats); i++)
        if (formats[i]->detect && formats[i]->detect(start))
            return formats[i];
    return &gs_csv_format;
}

/* One that is a member of a record does not count. */
static bool starts_feature_collection(gs_bytes start)
{
    static const char type[] = "\"FeatureCollection\"";
    const char *found =
        memmem(start.data, GS_MIN(start.size, (size_t)GEOJSON_DETECT_BYTES), type, strlen(type));
    int depth = 0;
    for (const char *at = start.data; found && at < found; at++)
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
    return depth == 1;
}

/* JSON, and a name that says nothing, may hide a vector format. Events are spared GDAL's start. */
static bool is_vector_in_disguise(const gs_input *input, bool is_json)
{
    gs_bytes start = input->stream.unread;
    return input->options->mapping ? is_json && starts_feature_collection(start)
                                   : gs_gdal_recognises(input->name, start);
}

static const gs_file_format *detect_format(const gs_input *input)
{
    gs_bytes start = input->stream.unread;
    if (input->is_folder || input->stream.zip == GS_ZIP_DATASET)
        return &gs_vector_format;
    const char *dot = strrchr(basename(input->name), '.');
    const gs_file_format *named = dot ? format_named(dot + 1) : NULL;
    /* Many systems export text under the name of a workbook, and the reverse happens too. */
    if (named == &gs_workbook_format || gs_workbook_format.detect(start))
        named = NULL;
    const gs_file_format *format = named ? named : format_by_contents(start);
    bool is_json = format == &gs_json_format, is_unknown = !named && format == &gs_csv_format;
    return (is_json || is_unknown) && is_vector_in_disguise(input, is_json) ? &gs_vector_format
                                                                            : format;
}

gs_status gs_file_format_choose(const gs_input *input, const gs_file_format **out, gs_error *err)
{
    const gs_file_options *file = &input->options->file;
    if (input->options->table)
        *out = &gs_table_file_format;
    else
        *out = file->format ? format_named(file->format) : detect_format(input);
    if (!*out)
        return gs_fail(err, GS_BAD_CONFIG,
                       "unknown format \"%s\"; files can be csv, tsv, json, parquet, orc, avro, "
                       "xlsx, xls, ods, geojson or gpx",
                       file->format);
    bool names_member =
        input->stream.zip == GS_ZIP_TABLES && gs_zip_is_named(input->name, file->sublayer);
    if (file->sublayer && !(*out)->has_sublayers && !names_member)
        return gs_fail(err, GS_BAD_CONFIG, "it has no sheet, sub-layer or zipped file named \"%s\"",
                       file->sublayer);
    if (file->encoding && !(*out)->is_text)
        return gs_fail(err, GS_BAD_CONFIG, "this format has its own encoding, and takes no other");
    return file->encoding ? gs_encoding_check(file->encoding, err) : GS_OK;
}
