#include "ingest/source/files/source.h"

#include "core/log.h"
#include "core/parallel.h"
#include "ingest/source/files/files.h"
#include "ingest/source/files/ledger.h"

#include <inttypes.h>

/* All files share one position, which counts reads. It fences a second run over the same files;
 * what has been read is in the ledger. No topic can have this name. */
#define STREAM "(files)"

typedef struct {
    gs_source base;
    const gs_source_options *options;
    const gs_table *table;
    gs_fs *cluster; /* of the input; NULL if that is local */
    gs_mapping *mapping;
    gs_source_flags flags;
    bool from_stdin;

    gs_source_offset position;
    gs_file_plan plan;
    gs_input_file standard_input;
    json_t *ledger_changes; /* not yet in a batch */
    gs_files *files;
    size_t current;
    bool has_started_current;
    uint64_t verified_bytes; /* what had been fetched of it when it was last seen unchanged */
    gs_file_watch watch;
} file_source;

static void forget_plan(file_source *source)
{
    gs_files_close(source->files);
    source->files = NULL;
    json_decref(source->ledger_changes);
    source->ledger_changes = json_object();
    gs_file_plan_free(&source->plan);
    source->current = 0;
    source->has_started_current = false;
}

static gs_status list_pending(file_source *source, const gs_checkpoint *checkpoint, gs_error *err)
{
    const gs_source_options *options = source->options;
    if (source->from_stdin) {
        *gs_list_add(&source->plan.pending) = &source->standard_input;
        return GS_OK;
    }
    gs_ledger_inputs inputs = {source->cluster, &options->files, options->folder,
                               source->flags.skip_changed_files, source->flags.stop};
    json_t *ledger = NULL;
    gs_status status = gs_checkpoint_ledger(checkpoint, source->table, &ledger, err);
    if (status == GS_OK)
        status = gs_ledger_plan(ledger, &inputs, &source->plan, source->ledger_changes, err);
    json_decref(ledger);
    size_t known = options->files.count - source->plan.pending.count;
    if (status == GS_OK && known > 0)
        gs_log(GS_LOG_INFO, "%zu of %zu files are in the table already", known,
               options->files.count);
    return status;
}

static gs_status complete_hash(void *context, size_t index, gs_error *err)
{
    const file_source *source = context;
    return gs_input_file_complete_hash(source->plan.pending.items[index], source->flags.stop, err);
}

/* For the files that the survey did not read to their ends. If it failed on garbled text, this may
 * find the better reason: that the file's compression is damaged. */
static gs_status complete_hashes(file_source *source, gs_status surveyed, gs_error *err)
{
    if (surveyed != GS_OK && surveyed != GS_BAD_INPUT)
        return surveyed;
    gs_status status = gs_parallel_for(source->plan.pending.count, gs_processor_count(),
                                       complete_hash, source, err);
    return status == GS_OK ? surveyed : status;
}

static gs_status open_pending(file_source *source, gs_error *err)
{
    gs_strings paths = {0};
    gs_file_length *lengths = gs_alloc(source->plan.pending.count, sizeof *lengths);
    gs_fingerprint **contents = gs_alloc(source->plan.pending.count, sizeof *contents);
    for (size_t i = 0; i < source->plan.pending.count; i++) {
        gs_input_file *file = source->plan.pending.items[i];
        lengths[i] = file->length;
        contents[i] = &file->contents;
        /* Such files come last in the plan, and need not be opened. */
        if (!gs_input_file_equals_original(file))
            gs_strings_add(&paths, file->path);
    }
    gs_status status =
        gs_files_open_growing(source->cluster, &paths, source->from_stdin ? NULL : lengths,
                              source->from_stdin ? NULL : contents, &source->options->file,
                              source->mapping, source->flags.stop, &source->files, err);
    gs_strings_free(&paths);
    free(lengths);
    free(contents);
    return source->from_stdin ? status : complete_hashes(source, status, err);
}

static gs_status seek(gs_source *base, const gs_checkpoint *checkpoint, gs_error *err)
{
    file_source *source = (file_source *)base;
    if (source->from_stdin && source->files)
        return gs_fail(
            err, GS_FAILED,
            "the rows since the last commit must be read again, and standard input cannot be; is "
            "another run adding files to this table?");
    forget_plan(source);
    source->position = gs_checkpoint_position(checkpoint, STREAM, 0);
    gs_status status =
        source->cluster ? GS_OK : gs_source_open_cluster(source->options, &source->cluster, err);
    if (status == GS_OK)
        status = list_pending(source, checkpoint, err);
    return status == GS_OK ? open_pending(source, err) : status;
}

/* Most reads are served from memory, and are no reason to trouble a NameNode. */
static gs_status check_unchanged(file_source *source, const gs_input_file *file, bool is_at_end,
                                 gs_error *err)
{
    uint64_t fetched = gs_files_fetched(source->files);
    bool is_due = is_at_end || !source->has_started_current || fetched != source->verified_bytes;
    source->verified_bytes = fetched;
    if (!source->has_started_current)
        source->watch = (gs_file_watch){0};
    return is_due ? gs_input_file_check(file, &source->watch, is_at_end, err) : GS_OK;
}

static gs_status read_batch(file_source *source, const gs_input_file *file, int64_t skipped,
                            gs_decoded_batch *out, size_t *records, gs_error *err)
{
    gs_status status = source->has_started_current ? GS_OK
                                                   : gs_files_start(source->files, source->current,
                                                                    file->name, skipped, err);
    if (status == GS_OK)
        status = gs_files_read(source->files, out, records, err);
    if (status == GS_OK && !source->from_stdin)
        status = check_unchanged(source, file, *records == 0, err);
    source->has_started_current = status == GS_OK && *records > 0;
    return status;
}

static void skip_prefix(gs_input_file *file)
{
    const gs_input_file *prefix = file->prefix;
    gs_log(GS_LOG_INFO, "%s begins with the contents of %s, whose rows are not added again",
           file->name, prefix->name);
    bool last_differs = prefix->is_unterminated && file->continues_prefix_line;
    gs_input_file_skip_copied(file, prefix->records - last_differs);
}

static gs_status read_original(file_source *source, gs_input_file *file, gs_decoded_batch *out,
                               gs_error *err)
{
    if (file->prefix && !source->has_started_current)
        skip_prefix(file);
    size_t records;
    gs_status status = read_batch(source, file, file->records, out, &records, err);
    if (status != GS_OK)
        return status;
    gs_tail tail = gs_files_tail(source->files);
    file->records += (int64_t)records;
    file->is_unterminated |= tail == GS_TAIL_TAKEN;
    file->is_done = records == 0 && tail != GS_TAIL_LEFT;
    if (records == 0 && !file->is_done)
        gs_log(GS_LOG_WARNING,
               "%s is still being written, or was cut short within the last hour; what follows "
               "its first %" PRId64 " records is left for a later run",
               file->name, file->records);
    return GS_OK;
}

/* A copy gives no rows. Its entry says how many of its records the table has, in case it grows or
 * outlives its original. */
static gs_status pass_over_copy(file_source *source, gs_input_file *file, gs_error *err)
{
    const gs_input_file *original = file->original;
    bool is_equal = gs_input_file_equals_original(file);
    gs_log(GS_LOG_INFO, "%s has the same contents as %s%s, whose rows are not added again",
           file->name, is_equal ? "" : "the start of ", original->name);
    if (is_equal) {
        gs_input_file_skip_copied(file, original->records);
        file->is_done = original->is_done;
        file->is_unterminated = original->is_unterminated;
        return GS_OK;
    }
    gs_status status =
        read_batch(source, file, INT64_MAX, &(gs_decoded_batch){0}, &(size_t){0}, err);
    int64_t records = gs_files_position(source->files);
    gs_input_file_skip_copied(file, GS_MIN(records, original->records));
    file->is_done = records <= original->records;
    file->is_unterminated =
        status == GS_OK && file->is_done && gs_files_tail(source->files) == GS_TAIL_TAKEN;
    return status;
}

static gs_status read_current(file_source *source, gs_decoded_batch *out, gs_error *err)
{
    gs_input_file *file = source->plan.pending.items[source->current];
    gs_status status =
        file->original ? pass_over_copy(source, file, err) : read_original(source, file, out, err);
    if (status != GS_OK)
        return status;
    if (!source->from_stdin)
        gs_ledger_note(source->ledger_changes, file);
    source->current += !source->has_started_current;
    return GS_OK;
}

static gs_status read_records(gs_source *base, gs_source_batch *out, gs_error *err)
{
    file_source *source = (file_source *)base;
    bool has_more = source->current < source->plan.pending.count;
    if (source->has_started_current && gs_files_is_idle(source->files)) {
        /* Waiting here would keep the run from noticing that it is asked to stop. */
        out->state = GS_SOURCE_READING;
        return GS_OK;
    }
    gs_status status = has_more ? read_current(source, &out->decoded, err) : GS_OK;
    if (status != GS_OK)
        return status;
    if (json_object_size(source->ledger_changes) > 0) {
        out->progress.ledger = source->ledger_changes;
        source->ledger_changes = json_object();
    }
    if (has_more || out->progress.ledger) {
        gs_source_offset before = source->position;
        source->position.offset++;
        *gs_list_add(&out->progress.ranges) =
            (gs_offset_range){STREAM, 0, before, source->position};
    }
    out->state = has_more ? GS_SOURCE_READING : GS_SOURCE_CAUGHT_UP;
    out->backlog = has_more ? -1 : 0;
    out->is_behind = has_more;
    return GS_OK;
}

static bool is_finished(gs_source *base, const gs_checkpoint *checkpoint)
{
    (void)checkpoint;
    const file_source *source = (file_source *)base;
    return source->current == source->plan.pending.count;
}

static void close_source(gs_source *base)
{
    file_source *source = (file_source *)base;
    forget_plan(source);
    json_decref(source->ledger_changes);
    gs_fs_close(source->cluster);
    free(source);
}

gs_source *gs_file_source_new(const gs_source_options *options, const gs_table *table,
                              gs_mapping *mapping, gs_source_flags flags)
{
    file_source *source = gs_alloc(1, sizeof *source);
    *source = (file_source){
        .base = {.seek = seek,
                 .read = read_records,
                 .is_finished = is_finished,
                 .close = close_source},
        .options = options,
        .table = table,
        .mapping = mapping,
        .flags = flags,
        .standard_input = {.path = "-", .name = "-"},
        .from_stdin = strcmp(options->files.items[0], "-") == 0,
    };
    return &source->base;
}
