#include "pipeline/batch/job.h"

#include "cli/command.h"
#include "cli/field_options.h"
#include "cli/figures.h"
#include "cli/login_options.h"
#include "cli/terminal.h"
#include "core/text.h"
#include "index/grid/geosot.h"
#include "io/fs/find.h"
#include <sys/stat.h>

enum {
    DEFAULT_SORT_MB = 256,
    LARGEST_SORT_MB = 1024, /* a column's offsets have 31 bits */
};

static void show_progress(uint64_t rows)
{
    char *line = gs_format("enriched %s", gs_figure_count(rows).text);
    gs_terminal_progress(line);
    free(line);
}

static gs_status read_level(const gs_arguments *arguments, int *out, gs_error *err)
{
    int64_t level = GS_GEOSOT_DEFAULT_LEVEL;
    gs_status status = gs_arguments_count(arguments, "geoid-level", &level, err);
    if (status == GS_OK && (level < 1 || level > GS_GEOSOT_MAX_LONG_LEVEL))
        return gs_fail(err, GS_BAD_USAGE, "--geoid-level must be from 1 to %d",
                       GS_GEOSOT_MAX_LONG_LEVEL);
    *out = (int)level;
    return status;
}

static bool is_folder(const char *output)
{
    struct stat info;
    return output &&
           (gs_text_ends_in(output, "/") || (stat(output, &info) == 0 && S_ISDIR(info.st_mode)));
}

static gs_status read_shard(const char *text, gs_enrich_job *job, gs_error *err)
{
    char *end;
    long shard = strtol(text, &end, 10), shards = *end == '/' ? strtol(end + 1, &end, 10) : 0;
    if (*end || shard < 1 || shard > shards)
        return gs_fail(err, GS_BAD_USAGE,
                       "--shard takes I/N with I from 1 to N, such as 1/3, not \"%s\"", text);
    job->shard = (size_t)shard;
    job->shards = (size_t)shards;
    return GS_OK;
}

static gs_status read_folder_options(const gs_arguments *arguments, gs_enrich_job *job,
                                     gs_error *err)
{
    const char *shard = gs_arguments_text(arguments, "shard");
    bool needs_folder = shard || gs_arguments_text(arguments, "sort-memory") ||
                        (job->output && gs_fs_is_remote(job->output));
    if (needs_folder && !is_folder(job->output))
        return gs_fail(
            err, GS_BAD_USAGE,
            "--shard, --sort-memory and output to HDFS or S3 need -o FOLDER/, with its slash");
    int64_t sort_mb = DEFAULT_SORT_MB;
    gs_status status = gs_arguments_count(arguments, "sort-memory", &sort_mb, err);
    if (status == GS_OK && (sort_mb < 1 || sort_mb > LARGEST_SORT_MB))
        return gs_fail(err, GS_BAD_USAGE, "--sort-memory takes megabytes, from 1 to %d",
                       LARGEST_SORT_MB);
    job->sort_bytes = (size_t)sort_mb << 20;
    return status == GS_OK ? read_shard(shard ? shard : "1/1", job, err) : status;
}

static gs_status read_transform(const gs_arguments *arguments, gs_transform_options *out,
                                gs_error *err)
{
    const gs_strings *assignments = gs_arguments_all(arguments, "set");
    for (size_t i = 0; i < assignments->count; i++) {
        char *field = assignments->items[i], *equals = strchr(field, '=');
        if (!equals)
            return gs_fail(err, GS_BAD_USAGE, "--set takes FIELD=EXPRESSION, not \"%s\"", field);
        gs_bytes name = gs_text_trim((gs_bytes){field, (size_t)(equals - field)});
        field[name.data + name.size - field] = '\0';
        *gs_list_add(&out->set) = (gs_assignment){name.data, equals + 1};
    }
    if (gs_arguments_all(arguments, "where")->count > 1)
        return gs_fail(err, GS_BAD_USAGE, "give --where once, and join its conditions with AND");
    out->where = gs_arguments_text(arguments, "where");
    out->drop = *gs_arguments_all(arguments, "drop");
    return GS_OK;
}

static gs_status open_metastore(const gs_metastore_options *options, const char *name,
                                gs_metastore **out, gs_error *err)
{
    if (options->uris.count == 0)
        return GS_OK;
    if (!gs_is_table_name(name, gs_metastore_is_hive(options)))
        return gs_fail(err, GS_BAD_USAGE, "with --metastore, the input is DATABASE.TABLE");
    return gs_metastore_open(options, out, err);
}

static gs_status enrich(const gs_arguments *arguments, gs_error *err)
{
    const gs_strings *layer_specs = gs_arguments_all(arguments, "layer"),
                     *grid_specs = gs_arguments_all(arguments, "grid");
    gs_layer_options *layers = gs_alloc(layer_specs->count, sizeof *layers);
    gs_grid_options *grids = gs_alloc(grid_specs->count, sizeof *grids);
    gs_cell_options cells;
    gs_enrich_job job = {
        .input = arguments->operands.items[0],
        .file = gs_read_file_options(arguments),
        .output = gs_arguments_text(arguments, "output"),
        .fs = {.webhdfs = *gs_arguments_all(arguments, "webhdfs")},
        .enrich = {.grids = grids,
                   .grid_count = grid_specs->count,
                   .layers = layers,
                   .layer_count = layer_specs->count,
                   .cells = gs_arguments_text(arguments, "cells") ? &cells : NULL},
        .on_progress = show_progress,
    };
    job.file.format = gs_arguments_text(arguments, "format");
    for (size_t i = 0; i < grid_specs->count; i++)
        grids[i] = gs_grid_options_of(grid_specs->items[i]);

    gs_status status = gs_read_field_options(arguments, &job.fields, err);
    if (status == GS_OK)
        status = read_transform(arguments, &job.fields.transform, err);
    if (status == GS_OK)
        status = gs_read_cell_options(arguments, &cells, err);
    if (status == GS_OK)
        status = gs_read_kerberos_options(arguments, err);
    if (status == GS_OK)
        status = read_level(arguments, &job.enrich.geoid_level, err);
    for (size_t i = 0; status == GS_OK && i < layer_specs->count; i++)
        status = gs_split_layer_option(layer_specs->items[i], &layers[i], err);
    if (status == GS_OK)
        status = read_folder_options(arguments, &job, err);
    gs_metastore_options server = {.uris = *gs_arguments_all(arguments, "metastore")};
    gs_metastore *metastore = NULL;
    if (status == GS_OK)
        status = open_metastore(&server, job.input, &metastore, err);
    job.metastore = metastore;
    if (status == GS_OK)
        status =
            is_folder(job.output) ? gs_enrich_to_folder(&job, err) : gs_enrich_to_file(&job, err);

    for (size_t i = 0; i < grid_specs->count; i++)
        gs_grid_options_free(&grids[i]);
    free(job.fields.transform.set.items);
    gs_metastore_close(metastore);
    free(grids);
    free(layers);
    return status;
}

const gs_command gs_enrich_command = {
    .name = "enrich",
    .operands = "INPUT",
    .summary = "Give the rows of a file or a folder their ids, with no config and no table",
    .example = "geosluice enrich drive.csv --layer area=areas.geojson:LE_ID --grid h3:9 -o out.csv",
    .options =
        (const gs_option[]){
            GS_FIELD_OPTIONS,
            {"set", "FIELD=EXPRESSION", "a field that a DuckDB expression computes; repeatable", 0},
            {"where", "EXPRESSION", "leave out the rows for which it is not true", 0},
            {"drop", "FIELD", "leave out this field; repeatable", 0},
            {"grid", "GRID[:LEVEL]", "one more column of grid ids; repeatable", 0},
            {"geoid-level", "LEVEL", "the GeoSOT level of geoid (21)", 0},
            {"output", "OUT", "a .csv, .tsv, .jsonl or .parquet file, or FOLDER/ (CSV on stdout)",
             'o'},
            {"shard", "I/N", "for FOLDER/: take share I of N of the files, from 1 (1/1)", 0},
            {"sort-memory", "MB", "for FOLDER/: the rows that are sorted into one file (256)", 0},
            {"webhdfs", "URL", "for hdfs://; repeat for a pair (from HADOOP_CONF_DIR)", 0},
            {"metastore", "URI", "INPUT is the name of an Iceberg table there", 0},
            GS_KERBEROS_OPTIONS,
            {"format", "FORMAT", "the input's, where its name and first bytes do not tell", 0},
            GS_CELL_OPTIONS,
            {0},
        },
    .run = enrich,
};
