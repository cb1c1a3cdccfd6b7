#include "table/rejects/redaction.h"

#include "core/log.h"
#include "core/reject_kind.h"
#include "core/text.h"
#include "table/rejects/rejects.h"

/* Set, to the version of the redaction, once no committed file of rejects needs it. */
#define REDACTED_KEY "geosluice.rejects-redacted"
#define REDACTED_VERSION "1"
#define WITHHELD "(withheld)"

/* ---- Rows ---- */

static bool ends_in_any(gs_bytes text, const char *const *endings)
{
    for (; *endings; endings++) {
        size_t size = strlen(*endings);
        if (text.size >= size && memcmp(text.data + text.size - size, *endings, size) == 0)
            return true;
    }
    return false;
}

/* Whether what is quoted after the words `before` is a setting or a schema's field, and no value.
 */
static bool quotes_a_name(gs_bytes before, bool follows_a_name)
{
    static const char *const leads[] = {"field ",  "both ",        " set ",
                                        " needs ", " instead of ", " pattern such as ",
                                        " as in ", " begin with ", NULL};
    static const char *const links[] = {" and ", " or ", ", not "};
    for (size_t i = 0; follows_a_name && i < GS_COUNT(links); i++)
        if (gs_bytes_equal(before, gs_bytes_of(links[i])))
            return true;
    return ends_in_any(before, leads);
}

/* Whether the quotation marks pair off between words, as they do unless a value holds some. */
static bool has_plain_quotes(gs_bytes reason)
{
    bool is_inside = false;
    for (size_t i = 0; i < reason.size; i++) {
        if (reason.data[i] != '"')
            continue;
        char before = i > 0 ? reason.data[i - 1] : ' ',
             after = i + 1 < reason.size ? reason.data[i + 1] : ' ';
        if (is_inside ? before == '\\' || !strchr(" :;,.)", after) : !strchr(" (", before))
            return false;
        is_inside = !is_inside;
    }
    return !is_inside;
}

/* Withholds each quoted value. In doubt, that is all from the first quotation mark to the last. */
static void add_redacted(gs_column *reasons, gs_bytes reason, gs_reject_kind kind)
{
    bool is_plain = kind != GS_REJECT_UNKNOWN && has_plain_quotes(reason), is_name = false;
    for (const char *open; (open = memchr(reason.data, '"', reason.size));) {
        const char *end = reason.data + reason.size;
        size_t rest = (size_t)(end - open - 1);
        const char *close = is_plain ? memchr(open + 1, '"', rest) : memrchr(open + 1, '"', rest),
                   *after = close ? close + 1 : end;
        gs_bytes before = {reason.data, (size_t)(open - reason.data)};
        /* In a transform's reason, the words are DuckDB's. */
        is_name = is_plain && kind != GS_REJECT_TRANSFORM && quotes_a_name(before, is_name);
        gs_buffer_printf(&reasons->values, "%.*s%s", (int)((is_name ? after : open) - reason.data),
                         reason.data, is_name ? "" : WITHHELD);
        reason = (gs_bytes){after, (size_t)(end - after)};
    }
    gs_column_add_bytes(reasons, reason);
}

static void add_found(gs_column *reasons, gs_bytes reason, gs_reject_kind kind,
                      const gs_reject_search *search)
{
    size_t row = reasons->rows;
    add_redacted(reasons, reason, kind);
    if (search && search->matches(search->context, gs_column_bytes(reasons, row))) {
        gs_column_truncate(reasons, row);
        gs_column_add_bytes(reasons, gs_bytes_of(WITHHELD));
    }
}

static bool is_found(const gs_reject_search *search, gs_bytes reason, gs_bytes record)
{
    return !search || search->matches(search->context, record) ||
           (!gs_bytes_equal(reason, gs_bytes_of(WITHHELD)) &&
            search->matches(search->context, reason));
}

size_t gs_rejects_redact_found(gs_batch *rejects, const gs_reject_search *search)
{
    if (rejects->rows == 0)
        return 0;
    gs_column *reasons = gs_batch_find(rejects, "reason"),
              *records = gs_batch_find(rejects, "bytes"), clean_reasons = gs_column_like(reasons),
              clean_records = gs_column_like(records);
    const gs_column *kinds = gs_batch_find(rejects, GS_REJECT_KIND_COLUMN);
    size_t changed = 0;
    for (size_t row = 0; row < rejects->rows; row++) {
        gs_bytes reason = gs_column_bytes(reasons, row);
        if (!is_found(search, reason, gs_column_bytes(records, row))) {
            gs_column_append(&clean_reasons, reasons, row, 1);
            gs_column_append(&clean_records, records, row, 1);
            continue;
        }
        add_found(&clean_reasons, reason,
                  kinds ? gs_reject_kind_named(gs_column_bytes(kinds, row)) : GS_REJECT_UNKNOWN,
                  search);
        gs_column_add_nulls(&clean_records, 1);
        changed += search || !gs_column_is_null(records, row);
    }
    gs_column_free(reasons);
    gs_column_free(records);
    *reasons = clean_reasons;
    *records = clean_records;
    return changed;
}

void gs_rejects_redact(gs_batch *rejects)
{
    gs_rejects_redact_found(rejects, NULL);
}

/* ---- Files ---- */

typedef struct {
    gs_fs *fs;
    const gs_reject_search *search;
    bool only_hidden;
    size_t files, rejects; /* that were changed */
} redaction;

static gs_status copy_redacted(const redaction *job, gs_parquet_reader *reader, gs_buffer *out,
                               size_t *changed, gs_error *err)
{
    const gs_schema *schema = gs_parquet_schema(reader);
    if (!gs_batch_find(schema, "reason") || !gs_batch_find(schema, "bytes"))
        return gs_fail(err, GS_BAD_INPUT, "it lacks the columns of rejects");
    gs_parquet_writer *writer = NULL;
    gs_status status = gs_parquet_writer_new(schema, &(gs_parquet_options){0}, out, &writer, err);
    for (gs_batch rejects = {0}; gs_parquet_next(reader, &rejects, &status, err);) {
        *changed += gs_rejects_redact_found(&rejects, job->search);
        status = gs_parquet_write(writer, &rejects, err);
    }
    if (status == GS_OK)
        status = gs_parquet_finish(writer, err);
    gs_parquet_writer_free(writer);
    return status;
}

static gs_status redact_file(redaction *job, const char *path, gs_error *err)
{
    gs_parquet_reader *reader = NULL;
    gs_buffer redacted = {0};
    size_t changed = 0;
    gs_status status = gs_parquet_open(job->fs, path, -1, &reader, err);
    if (status == GS_OK)
        status = copy_redacted(job, reader, &redacted, &changed, err);
    gs_parquet_close(reader);
    if (status == GS_OK && changed > 0)
        status = gs_fs_replace(job->fs, path, gs_buffer_bytes(&redacted), err);
    if (status == GS_OK && changed > 0) {
        job->files++;
        job->rejects += changed;
    }
    gs_buffer_free(&redacted);
    return status == GS_NOT_FOUND ? GS_OK : status;
}

static gs_status redact_committed_file(redaction *job, const char *path, gs_error *err)
{
    gs_status status = redact_file(job, path, err);
    /* Another worker may have replaced the file between two of our reads. */
    if (status == GS_BAD_INPUT)
        status = redact_file(job, path, err);
    if (status != GS_BAD_INPUT)
        return status;
    return gs_fail_in(err, GS_FAILED,
                      "the rejects in %s may hold ids, and cannot be redacted; delete that file",
                      path);
}

/* A file that cannot be read is being uploaded, or was cut short and is left to upkeep. */
static gs_status redact_hidden_file(redaction *job, const char *path, gs_error *err)
{
    gs_status status = redact_file(job, path, err);
    return status == GS_BAD_INPUT ? GS_OK : status;
}

/* Hidden files are always looked at: a worker whose commit was refused has left one. */
static gs_status redact_folder(const gs_table *table, redaction *job, gs_error *err)
{
    char *folder = gs_format("%s/" GS_REJECTS_FOLDER, gs_table_location(table));
    gs_listing listing = {0};
    /* Otherwise another worker could reveal the last file after we have read it and before we
     * replace it. */
    gs_status status = gs_rejects_reveal(table, err);
    if (status == GS_OK)
        status = gs_fs_list(job->fs, folder, &listing, err);
    for (size_t i = 0; status == GS_OK && i < listing.count; i++) {
        const char *name = listing.items[i].name;
        if (!gs_text_ends_in(name, ".parquet"))
            continue;
        char *path = gs_format("%s/%s", folder, name);
        if (*name == '_')
            status = redact_hidden_file(job, path, err);
        else if (!job->only_hidden)
            status = redact_committed_file(job, path, err);
        free(path);
    }
    gs_listing_free(&listing);
    free(folder);
    return status;
}

gs_status gs_rejects_redact_found_in_files(const gs_table *table, const gs_reject_search *search,
                                           uint64_t *count, gs_error *err)
{
    redaction job = {gs_table_fs(table), .search = search};
    gs_status status = redact_folder(table, &job, err);
    *count += job.rejects;
    return status;
}

static gs_status mark_redacted(void *context, const gs_table *table, gs_table_change *change,
                               gs_error *err)
{
    (void)context, (void)err;
    if (gs_table_property(table, GS_PRIVACY_PROPERTY) && !gs_table_property(table, REDACTED_KEY))
        gs_table_change_set_property(change, REDACTED_KEY, REDACTED_VERSION);
    return GS_OK;
}

gs_status gs_rejects_redact_files(gs_table *table, gs_error *err)
{
    redaction job = {gs_table_fs(table), .only_hidden = gs_table_property(table, REDACTED_KEY)};
    gs_status status = redact_folder(table, &job, err);
    if (job.files > 0)
        gs_log(GS_LOG_INFO, "removed the records from %zu %s of earlier rejects, for privacy",
               job.files, job.files == 1 ? "file" : "files");
    return status == GS_OK ? gs_table_commit(table, mark_redacted, NULL, err) : status;
}

/* ---- The table's property ---- */

void gs_table_change_end_privacy(gs_table_change *change)
{
    gs_table_change_set_property(change, GS_PRIVACY_PROPERTY, NULL);
    gs_table_change_set_property(change, REDACTED_KEY, NULL);
}

gs_status gs_table_check_privacy(const gs_table *table, const char *at_start, gs_error *err)
{
    const char *now = gs_table_property(table, GS_PRIVACY_PROPERTY);
    if (strcmp(now ? now : "", at_start ? at_start : "") == 0)
        return GS_OK;
    return gs_fail(err, GS_FAILED,
                   "a worker with another \"privacy\" section has started on this table; give "
                   "every worker the same, and start this one again");
}
