#include "catalog/formats/stac.h"
#include "cli/catalog/commands.h"
#include "cli/folders.h"
#include "core/log.h"
#include "io/fs/output_file.h"
#include "pipeline/config/catalog.h"

typedef struct {
    const gs_conversion *conversion;
    bool as_umm_g;
    gs_output_file *out;
    size_t faults;
} job;

static gs_status convert_file(job *work, const char *path, gs_error *err)
{
    gs_buffer document = {0}, lines = {0};
    gs_converted_list records = {0};
    gs_status status = gs_read_document(path, &document, err);
    if (status == GS_OK)
        gs_convert(work->conversion, gs_buffer_bytes(&document), &records);
    for (size_t i = 0; i < records.count; i++) {
        json_t *stac = records.items[i].stac;
        const char *fault = work->as_umm_g && gs_stac_is_collection(stac)
                                ? "it is a Collection, and UMM-G describes granules"
                                : records.items[i].fault;
        if (fault) {
            work->faults++;
            if (records.count == 1)
                gs_log(GS_LOG_ERROR, "%s: %s", path, fault);
            else
                gs_log(GS_LOG_ERROR, "%s, record %zu: %s", path, i + 1, fault);
            continue;
        }
        json_t *result = work->as_umm_g ? gs_item_to_umm_g(stac) : json_incref(stac);
        gs_json_append(&lines, result);
        gs_buffer_append(&lines, "\n", 1);
        json_decref(result);
    }
    if (status == GS_OK)
        status = gs_output_file_drain(work->out, &lines, err);
    gs_converted_list_free(&records);
    gs_buffer_free(&document);
    gs_buffer_free(&lines);
    return status;
}

static gs_status run(const gs_arguments *arguments, gs_error *err)
{
    const char *to = gs_arguments_text(arguments, "to");
    const char *config = gs_arguments_text(arguments, "config");
    job work = {.as_umm_g = to && strcmp(to, "umm-g") == 0};
    if (to && !work.as_umm_g && strcmp(to, "stac") != 0)
        return gs_fail(err, GS_BAD_USAGE, "--to takes stac or umm-g");
    gs_settings *settings = NULL;
    gs_status status = config ? gs_settings_load(config, &settings, err) : GS_OK;
    if (status == GS_OK && settings && settings->catalog)
        work.conversion = settings->catalog->conversion;
    gs_strings files = {0};
    if (status == GS_OK)
        status = gs_expand_folders(&arguments->operands, &files, err);
    if (status == GS_OK)
        status = gs_output_file_open(gs_arguments_text(arguments, "output"), &work.out, err);
    for (size_t i = 0; i < files.count && status == GS_OK; i++)
        status = convert_file(&work, files.items[i], err);
    gs_strings_free(&files);
    if (status == GS_OK)
        status = gs_output_file_finish(work.out, err);
    if (status == GS_OK && work.faults > 0)
        status = gs_fail(err, GS_BAD_INPUT, "%zu record%s could not be converted", work.faults,
                         work.faults == 1 ? "" : "s");
    gs_output_file_close(work.out);
    gs_settings_free(settings);
    return status;
}

const gs_command gs_catalog_convert_command = {
    .name = "catalog convert",
    .operands = "FILE...",
    .summary = "Print metadata files as STAC, one JSON object a line",
    .example = "geosluice catalog convert LC08_L2SP_047027_20201204_20210313_02_T1_MTL.txt",
    .options =
        (const gs_option[]){
            {"to", "FORMAT", "stac (default) or umm-g", 0},
            {"config", "CONFIG", "use this config's mappings and themes", 0},
            {"output", "FILE", "write here (default: standard output)", 'o'},
            {0},
        },
    .run = run,
};
