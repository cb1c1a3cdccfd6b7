#include "io/export.h"
#include "pipeline/batch/run.h"

#include <sys/stat.h>
#include <unistd.h>

static bool is_file(const struct stat *file, const char *path)
{
    struct stat other;
    return (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &other) : stat(path, &other)) == 0 &&
           other.st_dev == file->st_dev && other.st_ino == file->st_ino;
}

static gs_status check_output_is_no_input(const gs_enrich_run *run, gs_error *err)
{
    const gs_enrich_job *job = run->job;
    struct stat output;
    bool to_stdout = !job->output || strcmp(job->output, "-") == 0;
    if ((to_stdout ? fstat(STDOUT_FILENO, &output) : stat(job->output, &output)) != 0 ||
        !S_ISREG(output.st_mode))
        return GS_OK;
    bool is_input = job->enrich.cells && is_file(&output, job->enrich.cells->path);
    for (size_t i = 0; i < run->files.count; i++)
        is_input |= is_file(&output, run->files.items[i].name);
    for (size_t i = 0; i < job->enrich.layer_count; i++)
        is_input |= is_file(&output, job->enrich.layers[i].path);
    if (is_input)
        return gs_fail(err, GS_BAD_USAGE, "%s is also an input; write to another file",
                       to_stdout ? "standard output" : job->output);
    return GS_OK;
}

static gs_status learn_all_columns(gs_enrich_run *run, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < run->files.count; i++) {
        status = gs_enrich_start_file(run, run->files.items[i].name, err);
        if (status == GS_OK)
            status = gs_enrich_learn_columns(run, err);
    }
    return status;
}

static void format_chunk(void *output, const gs_batch *rows, gs_buffer *text)
{
    gs_export_format_rows(output, rows, text);
}

static gs_status write_chunk(void *output, const gs_batch *rows, gs_buffer *text, gs_error *err)
{
    return gs_export_write_formatted(output, rows, text, err);
}

static gs_status write_rows(gs_enrich_run *run, gs_export *output, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < run->files.count; i++) {
        /* A lone file is open still, and may be a pipe. */
        if (run->files.count > 1)
            status = gs_enrich_start_file(run, run->files.items[i].name, err);
        if (status == GS_OK)
            status =
                gs_enrich_file(run, (gs_enrich_output){format_chunk, write_chunk, output}, err);
    }
    return status == GS_OK ? gs_export_finish(output, err) : status;
}

gs_status gs_enrich_to_file(const gs_enrich_job *job, gs_error *err)
{
    gs_enrich_run run = {0};
    gs_export *output = NULL;
    gs_export_format format;
    gs_status status = gs_export_format_of(job->output, &format, err);
    if (status == GS_OK)
        status = gs_enrich_open(job, &run, err);
    if (status == GS_OK)
        status = check_output_is_no_input(&run, err);
    if (status == GS_OK)
        status = learn_all_columns(&run, err);
    if (status == GS_OK)
        status = gs_enrich_load_references(&run, err);
    if (status == GS_OK) {
        gs_enrich_lay_out(&run, format == GS_EXPORT_CSV || format == GS_EXPORT_TSV);
        status = gs_export_open(job->output, format, &run.layout, run.worker_count, &output, err);
    }
    if (status == GS_OK)
        status = write_rows(&run, output, err);
    if (status == GS_OK)
        gs_enrich_log_totals(&run);
    gs_export_close(output);
    gs_enrich_close(&run);
    return status;
}
