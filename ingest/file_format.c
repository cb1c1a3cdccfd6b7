#include "ingest/file_format.h"

#include "core/text.h"

/* A file that none of these detects is read as CSV. */
static const gs_file_format *const formats[] = {
    &gs_csv_format, &gs_json_format, &gs_parquet_format, &gs_orc_format, &gs_avro_format,
};

static const gs_file_format *format_named(gs_bytes name)
{
    for (size_t i = 0; i < GS_COUNT(formats); i++)
        for (const char *const *known = formats[i]->names; *known; known++)
            if (gs_text_is_word(name, *known))
                return formats[i];
    return NULL;
}

static gs_bytes extension_of(const char *path)
{
    size_t end = strlen(path) - (gs_text_ends_in(path, ".gz") ? 3 : 0);
    const char *dot = memrchr(path, '.', end);
    return dot ? (gs_bytes){dot + 1, (size_t)(path + end - dot - 1)} : gs_bytes_of("");
}

static const gs_file_format *format_by_contents(gs_bytes start)
{
    for (size_t i = 0; i < GS_COUNT(formats); i++)
        if (formats[i]->detect && formats[i]->detect(start))
            return formats[i];
    return &gs_csv_format;
}

static gs_status check_is_text(gs_bytes start, gs_error *err)
{
    if (gs_input_starts_with(start, "\xff\xfe") || gs_input_starts_with(start, "\xfe\xff"))
        return gs_fail(err, GS_BAD_INPUT,
                       "the text is UTF-16; save it as UTF-8, or convert it with iconv");
    if (gs_input_starts_with(start, "PK\x03\x04"))
        return gs_fail(err, GS_BAD_INPUT,
                       "this is a zip archive or a workbook; unpack it, or save it as CSV");
    return GS_OK;
}

gs_status gs_file_format_choose(const gs_input *input, const gs_file_format **out, gs_error *err)
{
    const char *name = input->options->format;
    *out = format_named(name ? gs_bytes_of(name) : extension_of(input->path));
    if (!*out && name)
        return gs_fail(err, GS_BAD_CONFIG,
                       "unknown format \"%s\"; files can be csv, tsv, json, parquet, orc or avro",
                       name);
    if (!*out)
        *out = format_by_contents(input->stream.unread);
    return (*out)->is_text ? check_is_text(input->stream.unread, err) : GS_OK;
}
