#include "core/log.h"
#include "ingest/files.h"
#include "pipeline/ledger.h"
#include "pipeline/settings_inputs.h"
#include "pipeline/source.h"

/* All files share one position, which counts reads. It fences a second run over the same files;
 * what has been read is in the ledger. No topic can have this name. */
#define STREAM "(files)"

typedef struct {
    gs_source base;
    const gs_settings *settings;
    gs_fs *fs;
    gs_fs *cluster; /* of the input; NULL if that is local */
    gs_mapping *mapping;
    gs_source_choices choices;
    bool from_stdin;

    gs_bookmark position;
    gs_input_files pending;
    gs_strings pending_paths;
    json_t *ledger_changes; /* not yet in a parcel */
    gs_files *files;
    size_t current;
    bool has_started_current;
    uint64_t vouched; /* what had been fetched of it when it was last seen untouched */
} file_source;

static void forget_plan(file_source *source)
{
    gs_files_close(source->files);
    source->files = NULL;
    gs_strings_free(&source->pending_paths);
    json_decref(source->ledger_changes);
    source->ledger_changes = json_object();
    source->pending.count = 0;
    source->current = 0;
    source->has_started_current = false;
}

static gs_status list_pending(file_source *source, const gs_checkpoint *checkpoint, gs_error *err)
{
    const gs_settings *settings = source->settings;
    if (source->from_stdin) {
        *gs_list_add(&source->pending) = (gs_input_file){.path = "-", .name = "-"};
        return GS_OK;
    }
    json_t *ledger;
    gs_status status =
        gs_checkpoint_ledger(checkpoint, source->fs, settings->table.location, &ledger, err);
    if (status == GS_OK)
        status = gs_ledger_plan(
            ledger, source->cluster, &settings->source.files, gs_config_folder(settings->config),
            source->choices.skip_changed_files, &source->pending, source->ledger_changes, err);
    json_decref(ledger);
    size_t known = settings->source.files.count - source->pending.count;
    if (status == GS_OK && known > 0)
        gs_log(GS_LOG_INFO, "%zu of %zu files are in the table already", known,
               settings->source.files.count);
    return status;
}

static gs_status seek(gs_source *base, const gs_checkpoint *checkpoint, gs_error *err)
{
    file_source *source = (file_source *)base;
    if (source->from_stdin && source->files)
        return gs_fail(
            err, GS_FAILED,
            "another run is adding files to this table, and standard input cannot be read again");
    forget_plan(source);
    source->position = gs_checkpoint_position(checkpoint, STREAM, 0);
    gs_status status =
        source->cluster ? GS_OK
                        : gs_settings_open_input_cluster(source->settings, &source->cluster, err);
    if (status == GS_OK)
        status = list_pending(source, checkpoint, err);
    for (size_t i = 0; i < source->pending.count; i++)
        gs_strings_add(&source->pending_paths, source->pending.items[i].path);
    if (status != GS_OK || source->pending.count == 0)
        return status;
    return gs_files_open(source->cluster, &source->pending_paths,
                         source->settings->source.file_format, source->mapping, &source->files,
                         err);
}

/* Most reads are served from memory, and are no reason to trouble a NameNode. */
static gs_status check_untouched(file_source *source, const gs_input_file *file, bool is_at_end,
                                 gs_error *err)
{
    uint64_t fetched = gs_files_fetched(source->files);
    bool is_due = is_at_end || !source->has_started_current || fetched != source->vouched;
    source->vouched = fetched;
    return is_due ? gs_ledger_check_untouched(file, err) : GS_OK;
}

static gs_status read_current(file_source *source, gs_harvest *out, gs_error *err)
{
    gs_input_file *file = &source->pending.items[source->current];
    size_t records = 0;
    gs_status status = source->has_started_current ? GS_OK
                                                   : gs_files_start(source->files, source->current,
                                                                    file->name, file->records, err);
    if (status == GS_OK)
        status = gs_files_read(source->files, out, &records, err);
    if (status == GS_OK && !source->from_stdin)
        status = check_untouched(source, file, records == 0, err);
    if (status != GS_OK)
        return status;

    file->records += (int64_t)records;
    file->is_done = records == 0;
    if (!source->from_stdin)
        gs_ledger_note(source->ledger_changes, file);
    source->has_started_current = !file->is_done;
    source->current += file->is_done;
    return GS_OK;
}

static gs_status read_records(gs_source *base, gs_parcel *out, gs_error *err)
{
    file_source *source = (file_source *)base;
    bool has_more = source->current < source->pending.count;
    if (source->has_started_current && gs_files_is_idle(source->files)) {
        /* Waiting here would keep the run from noticing that it is asked to stop. */
        out->state = GS_SOURCE_READING;
        return GS_OK;
    }
    gs_status status = has_more ? read_current(source, &out->harvest, err) : GS_OK;
    if (status != GS_OK)
        return status;
    if (json_object_size(source->ledger_changes) > 0) {
        out->progress.ledger = source->ledger_changes;
        source->ledger_changes = json_object();
    }
    if (has_more || out->progress.ledger) {
        gs_bookmark before = source->position;
        source->position.offset++;
        *gs_list_add(&out->progress.advances) = (gs_advance){STREAM, 0, before, source->position};
    }
    out->state = has_more ? GS_SOURCE_READING : GS_SOURCE_CAUGHT_UP;
    out->backlog = has_more ? -1 : 0;
    return GS_OK;
}

static bool is_finished(gs_source *base, const gs_checkpoint *checkpoint)
{
    (void)checkpoint;
    const file_source *source = (file_source *)base;
    return source->current == source->pending.count;
}

static void close_source(gs_source *base)
{
    file_source *source = (file_source *)base;
    forget_plan(source);
    json_decref(source->ledger_changes);
    gs_fs_close(source->cluster);
    free(source->pending.items);
    free(source);
}

gs_source *gs_file_source_new(const gs_settings *settings, gs_fs *fs, gs_mapping *mapping,
                              gs_source_choices choices)
{
    file_source *source = gs_alloc(1, sizeof *source);
    *source = (file_source){
        .base = {.seek = seek,
                 .read = read_records,
                 .is_finished = is_finished,
                 .close = close_source},
        .settings = settings,
        .fs = fs,
        .mapping = mapping,
        .choices = choices,
        .from_stdin = strcmp(settings->source.files.items[0], "-") == 0,
    };
    return &source->base;
}
