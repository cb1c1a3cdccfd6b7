/* Planning reads each new or touched file once, and looks up its start among the ledger's entries.
 * No step compares every file with every entry. A large file whose first lines are like no other's
 * can be no copy, so the plan does without its hash, which the survey can then take in passing. */
#include "ingest/source/files/ledger.h"

#include "core/log.h"
#include "core/parallel.h"
#include "io/fs/find.h"
#include "table/metadata_json.h"

#include <inttypes.h>
#include <sys/stat.h>

enum {
    MIN_DEFERRED_BYTES = 1 << 20 /* a smaller file is not worth opening twice */
};

/* What planning has found out about a file. */
typedef struct {
    const json_t *entry; /* under its name; may be NULL */
    bool is_untouched;   /* and done, so that the entry says all */
    bool continues_entry;
    bool is_recognised; /* as moved here, or as a copy of what the table has */
    /* The most records that an entry covers which ends between two of the file's records, and the
     * most that one covers whose last record, taken as whole, goes on in the file. */
    int64_t whole_records, cut_records;
    const char *cut_name; /* of the latter entry */
} finding;

typedef struct {
    const gs_ledger_inputs *inputs;
    json_t *ledger, *changes;
    char *cluster_name; /* NULL if no file at hand lies on it */
    gs_planned_file *files;
    finding *findings;
    json_t *numbers; /* of the files, by name */

    gs_prefixes entries;    /* each owned by its name */
    gs_copy_index *by_hash; /* their places in `entries` */
    size_t *examined;       /* at the first of equal entries: how many were tried as moved files */
    json_t *last_heads;     /* how many of the files have each */
    json_t *surviving;      /* the hashes of the entries whose contents some file still has */
} planner;

static const char *name_within(const char *folder, const char *path)
{
    size_t size = strlen(folder);
    return strncmp(path, folder, size) == 0 && path[size] == '/' ? path + size + 1 : path;
}

static gs_status list_file(planner *work, size_t index, gs_error *err)
{
    const char *path = work->inputs->paths->items[index];
    gs_input_file *file = &work->files[index].file;
    *file = (gs_input_file){.cluster = gs_fs_is_remote(path) ? work->inputs->cluster : NULL,
                            .path = path,
                            .name = name_within(work->inputs->folder, path)};
    if (file->cluster && !work->cluster_name)
        work->cluster_name = gs_fs_cluster_of(path);
    if (json_object_set_new(work->numbers, file->name, json_integer((json_int_t)index)) != 0)
        return gs_fail(err, GS_BAD_INPUT, "the name of %s is not UTF-8; rename the file", path);
    work->findings[index].entry = json_object_get(work->ledger, file->name);
    return GS_OK;
}

static const char *name_at(const planner *work, size_t place)
{
    return work->entries.items[place].owner;
}

static gs_input_file entry_at(const planner *work, size_t place)
{
    gs_input_file known = {.name = name_at(work, place)};
    gs_ledger_recall(json_object_get(work->ledger, known.name), &known);
    return known;
}

static void index_entries(planner *work)
{
    const char *name;
    json_t *entry;
    json_object_foreach(work->ledger, name, entry)
    {
        if (gs_json_int(entry, "records") > 0 && gs_json_int(entry, "size") > 0)
            gs_prefixes_add(&work->entries, gs_json_int(entry, "size"),
                            gs_json_text(entry, "xxh128"), gs_json_text_or_null(entry, "heads"),
                            (void *)name);
    }
    gs_prefixes_sort(&work->entries);
    work->examined = gs_alloc(work->entries.count, sizeof *work->examined);
    /* Of equal entries, a finished one says the most. */
    for (int is_done = 1; is_done >= 0; is_done--)
        for (size_t i = 0; i < work->entries.count; i++)
            if (entry_at(work, i).is_done == is_done)
                gs_copy_index_add(work->by_hash, work->entries.items[i].hash, name_at(work, i), i);
}

/* An entry of the first release gains its heads, for the price of reading the first lines. */
static gs_status add_heads(gs_input_file *file, const atomic_bool *stop, gs_error *err)
{
    gs_fingerprint_request request = gs_input_file_request(file, stop);
    request.stops_early = true;
    gs_fingerprint start;
    gs_status status = gs_fingerprint_file(&request, &start, NULL, err);
    memcpy(file->contents.heads, start.heads, sizeof start.heads);
    return status;
}

static gs_status check_not_stopped(const planner *work, gs_error *err)
{
    const atomic_bool *stop = work->inputs->stop;
    return stop && *stop ? gs_fail(err, GS_UNAVAILABLE, "the run is stopping") : GS_OK;
}

static gs_status identify(void *context, size_t index, gs_error *err)
{
    const planner *work = context;
    gs_input_file *file = &work->files[index].file;
    finding *found = &work->findings[index];
    gs_status status = check_not_stopped(work, err);
    if (status == GS_OK)
        status = gs_input_file_stamp(file, err);
    if (status != GS_OK)
        return status;

    found->is_untouched = json_is_true(json_object_get(found->entry, "done")) &&
                          strcmp(file->stamp.text, gs_json_text(found->entry, "stamp")) == 0;
    if (found->is_untouched) {
        gs_ledger_recall(found->entry, file);
        return json_object_get(found->entry, "heads") ? GS_OK
                                                      : add_heads(file, work->inputs->stop, err);
    }
    gs_fingerprint_request request = gs_input_file_request(file, work->inputs->stop);
    request.prefixes = &work->entries;
    request.may_defer_hash = !found->entry && file->length.bytes >= MIN_DEFERRED_BYTES &&
                             file->length.bytes != INT64_MAX;
    return gs_fingerprint_file(&request, &file->contents, &work->files[index].matches, err);
}

static json_int_t count_ending_with(const planner *work, const char *head)
{
    return json_integer_value(json_object_getn(work->last_heads, head, GS_HEAD_DIGITS));
}

static void count_last_head(planner *work, const gs_fingerprint *contents)
{
    if (strlen(contents->heads) < GS_HEAD_DIGITS)
        return;
    const char *last = strchr(contents->heads, '\0') - GS_HEAD_DIGITS;
    json_object_set_new(work->last_heads, last, json_integer(count_ending_with(work, last) + 1));
}

/* If one file begins with another, it has the other's last head. */
static gs_status hash_if_related(void *context, size_t index, gs_error *err)
{
    const planner *work = context;
    gs_input_file *file = &work->files[index].file;
    if (gs_fingerprint_is_whole(&file->contents))
        return GS_OK;
    json_int_t related = 0; /* itself among them */
    for (size_t i = 0; i < strlen(file->contents.heads) / GS_HEAD_DIGITS; i++)
        related += count_ending_with(work, file->contents.heads + i * GS_HEAD_DIGITS);
    return related > 1 ? gs_input_file_complete_hash(file, work->inputs->stop, err) : GS_OK;
}

/* `known` describes the start of the file. */
static void resume_after(planner *work, size_t index, const gs_input_file *known,
                         gs_prefix_match match)
{
    gs_input_file *file = &work->files[index].file;
    finding *found = &work->findings[index];
    if (!known->is_unterminated || match.is_between_lines) {
        found->whole_records = GS_MAX(found->whole_records, known->records);
    } else if (known->records > found->cut_records) {
        found->cut_records = known->records;
        found->cut_name = known->name;
    }
    bool is_equal = known->contents.size == file->contents.size;
    if (known->records >= file->records && !file->is_done) {
        gs_input_file_skip_copied(file, known->records);
        file->is_done = is_equal && known->is_done;
        file->is_unterminated = is_equal && known->is_unterminated;
    }
}

/* The same for an entry of this very file, under its present name or an earlier one. */
static void resume_own(planner *work, size_t index, const gs_input_file *known,
                       gs_prefix_match match)
{
    resume_after(work, index, known, match);
    work->files[index].file.copied = known->copied;
}

static void match_by_name(planner *work, size_t index)
{
    gs_planned_file *planned = &work->files[index];
    finding *found = &work->findings[index];
    gs_input_file known = {.name = planned->file.name};
    gs_ledger_recall(found->entry, &known);
    found->continues_entry = found->is_untouched;
    if (found->is_untouched)
        json_object_set_new(work->surviving, known.contents.hash, json_true());
    for (size_t i = 0; i < planned->matches.count; i++) {
        gs_prefix_match match = planned->matches.items[i];
        if (strcmp(work->entries.items[match.first].hash, known.contents.hash) != 0)
            continue;
        resume_own(work, index, &known, match);
        found->continues_entry = true;
        bool has_grown = planned->file.contents.size > known.contents.size;
        planned->file.length.ends_its_lines =
            known.length.ends_its_lines || (has_grown && known.is_done && !known.is_unterminated);
    }
}

/* Whether the file of an entry may have taken another name, and not merely been copied. */
static gs_status has_departed(const planner *work, const char *name, bool *out, gs_error *err)
{
    const json_t *number = json_object_get(work->numbers, name);
    if (number) {
        *out = !work->findings[json_integer_value(number)].continues_entry;
        return GS_OK;
    }
    if (!gs_fs_is_remote(name)) {
        const char *folder = work->inputs->folder;
        char *path = *name == '/' ? gs_strdup(name) : gs_format("%s/%s", folder, name);
        *out = stat(path, &(struct stat){0}) != 0;
        free(path);
        return GS_OK;
    }
    /* A cluster that is no longer named may be this one, spelled otherwise. */
    char *cluster = gs_fs_cluster_of(name);
    gs_status status = work->cluster_name && strcmp(cluster, work->cluster_name) == 0
                           ? gs_fs_stat(work->inputs->cluster, name, &(gs_file_info){0}, err)
                           : GS_NOT_FOUND;
    free(cluster);
    *out = status == GS_NOT_FOUND;
    return *out ? GS_OK : status;
}

/* Gives the file the entry of one that has left its name, as after a log's rotation. */
static gs_status match_moved(planner *work, size_t index, gs_prefix_match match, gs_error *err)
{
    gs_input_file *file = &work->files[index].file;
    size_t *examined = &work->examined[match.first];
    gs_status status = GS_OK;
    while (status == GS_OK && match.first + *examined < match.end) {
        gs_input_file known = entry_at(work, match.first + (*examined)++);
        bool is_gone;
        status = has_departed(work, known.name, &is_gone, err);
        if (status == GS_OK && is_gone) {
            resume_own(work, index, &known, match);
            gs_log(GS_LOG_INFO, "%s was read before as %s", file->name, known.name);
            json_object_set_new(work->surviving, known.contents.hash, json_true());
            json_object_set_new(work->changes, known.name, json_null());
            work->findings[index].is_recognised = true;
            break;
        }
    }
    return status;
}

static void match_copied(planner *work, size_t index, gs_prefix_match match, bool is_news)
{
    gs_input_file *file = &work->files[index].file;
    const char *hash = work->entries.items[match.first].hash;
    size_t place;
    if (!gs_copy_index_find(work->by_hash, hash, file->name, &place))
        return;
    gs_input_file known = entry_at(work, place);
    resume_after(work, index, &known, match);
    json_object_set_new(work->surviving, hash, json_true());
    bool is_equal = known.contents.size == file->contents.size;
    work->findings[index].is_recognised |= is_equal;
    if (is_news)
        gs_log(GS_LOG_INFO, "%s %s %s, whose rows are not added again", file->name,
               is_equal ? "has the same contents as" : "begins with the contents of", known.name);
}

static gs_status match_by_contents(planner *work, size_t index, gs_error *err)
{
    const gs_prefix_matches *matches = &work->files[index].matches;
    const finding *found = &work->findings[index];
    if (matches->count == 0)
        return GS_OK;
    gs_prefix_match longest = matches->items[matches->count - 1];
    bool is_news = !found->continues_entry ||
                   work->entries.items[longest.first].size > gs_json_int(found->entry, "size");
    gs_status status = check_not_stopped(work, err);
    if (status == GS_OK && is_news)
        status = match_moved(work, index, longest, err);
    is_news &= !found->is_recognised;
    for (size_t i = matches->count; i-- > 0; is_news = false)
        match_copied(work, index, matches->items[i], is_news);
    return status;
}

/* A link that leads to another file has not changed the old one, whose entry stays. */
static bool retire_link(planner *work, const gs_input_file *file, const json_t *entry)
{
    const char *old_link = gs_json_text(entry, "link");
    if (!*old_link || !*file->link.text || strcmp(old_link, file->link.text) == 0)
        return false;
    char *name = gs_format("%s -> %s", file->name, old_link);
    json_object_set_new(work->changes, name, json_deep_copy(entry));
    free(name);
    return true;
}

static bool has_changed(planner *work, size_t index)
{
    const finding *found = &work->findings[index];
    return gs_json_int(found->entry, "records") > 0 && !found->continues_entry &&
           !json_object_get(work->surviving, gs_json_text(found->entry, "xxh128")) &&
           !retire_link(work, &work->files[index].file, found->entry) && !found->is_recognised;
}

static gs_status refuse_changed(const planner *work, size_t index, gs_error *err)
{
    gs_error_set(err, "%s has changed since the table took %" PRId64 " records from it",
                 work->files[index].file.name, gs_json_int(work->findings[index].entry, "records"));
    if (!work->inputs->skip_changed)
        return gs_fail(err, GS_FAILED,
                       "%s. Run with --skip-changed-files to leave it out. If it holds none of "
                       "those records now, rename it to add all that it holds",
                       err->message);
    gs_log(GS_LOG_WARNING, "%s; leaving it out", err->message);
    return GS_OK;
}

/* Once the user has let a file be read on, its own entry covers the record that was cut. A copy
 * gives no rows, so only its original is checked. */
static gs_status check_last_record(const planner *work, size_t index, gs_error *err)
{
    const finding *found = &work->findings[index];
    if (found->cut_records <= found->whole_records || work->files[index].file.original)
        return GS_OK;
    gs_error_set(err,
                 "the table took %" PRId64 " records from %s, but the last of them has grown "
                 "in %s, so the table holds only its start",
                 found->cut_records, found->cut_name, work->files[index].file.name);
    if (!work->inputs->skip_changed)
        return gs_fail(err, GS_FAILED,
                       "%s. Run once with --skip-changed-files to leave that record as it is and "
                       "read those after it",
                       err->message);
    gs_log(GS_LOG_WARNING, "%s; reading the records after it", err->message);
    return GS_OK;
}

static gs_status list_pending(planner *work, gs_file_plan *out, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < out->count; i++) {
        gs_input_file *file = &work->files[i].file;
        const finding *found = &work->findings[i];
        if (work->files[i].is_changed && !file->original) {
            status = refuse_changed(work, i, err);
            continue;
        }
        status = check_last_record(work, i, err);
        if (file->records > 0 && !(found->is_untouched && json_object_get(found->entry, "heads")))
            gs_ledger_note(work->changes, file);
        if (!file->is_done)
            *gs_list_add(&out->pending) = file;
    }
    gs_sort_for_reading(out->pending.items, out->pending.count);
    return status;
}

static gs_status plan_files(planner *work, gs_file_plan *out, gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < out->count; i++)
        status = list_file(work, i, err);
    index_entries(work);
    if (status == GS_OK)
        status = gs_parallel_for(out->count, gs_processor_count(), identify, work, err);
    for (size_t i = 0; status == GS_OK && i < out->count; i++)
        count_last_head(work, &work->files[i].file.contents);
    if (status == GS_OK)
        status = gs_parallel_for(out->count, gs_processor_count(), hash_if_related, work, err);
    for (size_t i = 0; status == GS_OK && i < out->count; i++)
        match_by_name(work, i);
    for (size_t i = 0; status == GS_OK && i < out->count; i++)
        status = match_by_contents(work, i, err);
    for (size_t i = 0; status == GS_OK && i < out->count; i++)
        work->files[i].is_changed = has_changed(work, i);
    if (status == GS_OK)
        status = gs_find_originals(work->files, out->count, work->inputs->stop, err);
    return status == GS_OK ? list_pending(work, out, err) : status;
}

gs_status gs_ledger_plan(json_t *ledger, const gs_ledger_inputs *inputs, gs_file_plan *out,
                         json_t *changes, gs_error *err)
{
    size_t count = inputs->paths->count;
    *out = (gs_file_plan){.files = gs_alloc(count, sizeof *out->files), .count = count};
    planner work = {
        .inputs = inputs,
        .ledger = ledger,
        .changes = changes,
        .files = out->files,
        .findings = gs_alloc(count, sizeof *work.findings),
        .numbers = json_object(),
        .by_hash = json_object(),
        .last_heads = json_object(),
        .surviving = json_object(),
    };
    gs_status status = plan_files(&work, out, err);
    free(work.cluster_name);
    free(work.findings);
    free(work.entries.items);
    free(work.examined);
    json_decref(work.numbers);
    json_decref(work.by_hash);
    json_decref(work.last_heads);
    json_decref(work.surviving);
    return status;
}

void gs_file_plan_free(gs_file_plan *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        free(plan->files[i].matches.items);
    free(plan->files);
    free(plan->pending.items);
    *plan = (gs_file_plan){0};
}
