/* The stored form:
 *
 *     {"version": 1, "sequence-number": 7, "ledger": "<uuid>.json", "exchange": {...},
 *      "positions": {"<source>": {"<id>": {"<partition>": <offset>}}},
 *      "epochs": {"<source>": {"<partition>": [<offset>, <next offset>, <epoch>]}},
 *      "starts": {...}, "recovery": {...}}
 *
 * An epoch holds only with the offset that it names, since a worker of an earlier release moves a
 * position and leaves the rest. The version is 2 once an exchange has been lost, since such a
 * worker would then add the overlap twice.
 */
#include "table/checkpoint.h"

#include "core/json.h"
#include "core/log.h"
#include "core/random.h"
#include "table/rejects/counts.h"
#include "table/rejects/rejects.h"

#include <inttypes.h>
#include <stdio.h>

#define LEDGER_PATH "%s/" GS_LEDGER_FOLDER "/%s"

enum {
    FIRST_VERSION = 1,
    OVERLAP_VERSION = 2,
    LEDGER_VERSION = 1,
};

static const char *const part_keys[] = {[GS_CHECKPOINT_STARTS] = "starts",
                                        [GS_CHECKPOINT_RECOVERY] = "recovery"};

struct gs_checkpoint {
    json_t *document;
};

typedef struct {
    char text[12];
} partition_key;

gs_offset_range *gs_source_progress_range(const gs_source_progress *progress, const char *source,
                                          int32_t partition)
{
    for (size_t i = 0; i < progress->ranges.count; i++) {
        gs_offset_range *range = &progress->ranges.items[i];
        if (range->partition == partition && strcmp(range->source, source) == 0)
            return range;
    }
    return NULL;
}

void gs_source_progress_extend(gs_source_progress *progress, const gs_source_progress *later)
{
    for (size_t i = 0; i < later->ranges.count; i++) {
        const gs_offset_range *range = &later->ranges.items[i];
        gs_offset_range *earlier =
            gs_source_progress_range(progress, range->source, range->partition);
        if (earlier)
            earlier->to = range->to;
        else
            *gs_list_add(&progress->ranges) = *range;
    }
    if (later->ledger && !progress->ledger)
        progress->ledger = json_object();
    if (later->ledger)
        json_object_update(progress->ledger, later->ledger);
}

void gs_source_progress_free(gs_source_progress *progress)
{
    free(progress->ranges.items);
    json_decref(progress->ledger);
    *progress = (gs_source_progress){0};
}

static gs_status parse_document(gs_bytes text, const char *what, int newest, json_t **out,
                                gs_error *err)
{
    *out = gs_json_parse(text);
    json_int_t version = gs_json_int(*out, "version");
    if (version >= FIRST_VERSION && version <= newest)
        return GS_OK;
    json_decref(*out);
    *out = NULL;
    return gs_fail(err, GS_FAILED, "the table's %s %s", what,
                   version > newest ? "was written by a newer geosluice; upgrade this one"
                                    : "is damaged");
}

/* NULL `text` is the checkpoint of a table that has read nothing. */
static gs_status parse_checkpoint(const char *text, json_t **out, gs_error *err)
{
    if (text)
        return parse_document(gs_bytes_of(text), "property " GS_CHECKPOINT_KEY, OVERLAP_VERSION,
                              out, err);
    *out = json_pack("{si}", "version", FIRST_VERSION);
    return GS_OK;
}

static int64_t sequence_number_of(const json_t *document)
{
    return gs_json_int(document, "sequence-number");
}

int64_t gs_checkpoint_sequence_number(const gs_table *table)
{
    json_t *document = gs_table_json_property(table, GS_CHECKPOINT_KEY);
    int64_t sequence_number = sequence_number_of(document);
    json_decref(document);
    return sequence_number;
}

/* A rollback moves the current snapshot and leaves the properties. It shows as an ancestry that
 * steps over the checkpoint's snapshot. An ancestry that ends above it has merely expired. */
static bool was_rolled_back(const gs_table *table, const json_t *document)
{
    int64_t ours = sequence_number_of(document);
    const gs_snapshot *snapshot = gs_table_current_snapshot(table);
    if (!snapshot)
        return ours > 0;
    while (snapshot && gs_snapshot_sequence_number(snapshot) > ours)
        snapshot = gs_table_parent_snapshot(table, snapshot);
    return snapshot && gs_snapshot_sequence_number(snapshot) < ours;
}

gs_status gs_checkpoint_read(const gs_table *table, gs_checkpoint **out, gs_error *err)
{
    json_t *document;
    *out = NULL;
    gs_status status =
        parse_checkpoint(gs_table_property(table, GS_CHECKPOINT_KEY), &document, err);
    if (status != GS_OK)
        return status;
    if (was_rolled_back(table, document)) {
        json_decref(document);
        return gs_fail(err, GS_FAILED,
                       "the table was rolled back past rows that geosluice had committed; run with "
                       "\"--after-rollback reingest\" to read them again, or \"--after-rollback "
                       "skip\" to go on without them");
    }
    *out = gs_new(gs_checkpoint, document);
    return GS_OK;
}

gs_checkpoint *gs_checkpoint_copy(const gs_checkpoint *checkpoint)
{
    return gs_new(gs_checkpoint, json_deep_copy(checkpoint->document));
}

bool gs_checkpoint_equal(const gs_checkpoint *one, const gs_checkpoint *other)
{
    return json_equal(one->document, other->document);
}

void gs_checkpoint_free(gs_checkpoint *checkpoint)
{
    if (checkpoint)
        json_decref(checkpoint->document);
    free(checkpoint);
}

static partition_key key_of(int32_t partition)
{
    partition_key key;
    snprintf(key.text, sizeof key.text, "%" PRId32, partition);
    return key;
}

gs_strings gs_checkpoint_sources(const gs_checkpoint *checkpoint)
{
    gs_strings sources = {0};
    const char *source;
    json_t *ids;
    json_object_foreach(json_object_get(checkpoint->document, "positions"), source, ids)
        gs_strings_add(&sources, source);
    return sources;
}

gs_source_offset gs_checkpoint_position(const gs_checkpoint *checkpoint, const char *source,
                                        int32_t partition)
{
    gs_source_offset position = {.offset = GS_NO_OFFSET};
    json_t *ids = json_object_get(json_object_get(checkpoint->document, "positions"), source),
           *offsets;
    const char *id;
    json_object_foreach(ids, id, offsets)
    {
        const json_t *offset = json_object_get(offsets, key_of(partition).text);
        if (offset)
            position = gs_source_offset_at(id, json_integer_value(offset));
    }
    json_t *epochs = json_object_get(json_object_get(checkpoint->document, "epochs"), source);
    json_int_t at, next_offset;
    int number;
    if (json_unpack(epochs, "{s[IIi]}", key_of(partition).text, &at, &next_offset, &number) == 0 &&
        at == position.offset)
        position.epoch = (gs_leader_epoch){number, next_offset};
    return position;
}

static void set_epoch(json_t *document, const char *source, partition_key key,
                      gs_source_offset position)
{
    if (position.epoch.next_offset == 0)
        json_object_del(json_object_get(json_object_get(document, "epochs"), source), key.text);
    else
        json_object_set_new(
            gs_json_ensure(gs_json_ensure(document, "epochs", json_object), source, json_object),
            key.text,
            json_pack("[IIi]", (json_int_t)position.offset, (json_int_t)position.epoch.next_offset,
                      position.epoch.number));
}

void gs_checkpoint_set_position(gs_checkpoint *checkpoint, const char *source, int32_t partition,
                                gs_source_offset position)
{
    gs_source_offset stored = gs_checkpoint_position(checkpoint, source, partition);
    json_t *ids = gs_json_ensure(gs_json_ensure(checkpoint->document, "positions", json_object),
                                 source, json_object);
    partition_key key = key_of(partition);
    if (strcmp(stored.id, position.id) != 0) {
        json_object_del(json_object_get(ids, stored.id), key.text);
        if (json_object_size(json_object_get(ids, stored.id)) == 0)
            json_object_del(ids, stored.id);
    }
    gs_json_set_int(gs_json_ensure(ids, position.id, json_object), key.text, position.offset);
    set_epoch(checkpoint->document, source, key, position);
}

void gs_checkpoint_forget(gs_checkpoint *checkpoint, const char *source)
{
    json_object_del(json_object_get(checkpoint->document, "positions"), source);
    json_object_del(json_object_get(checkpoint->document, "epochs"), source);
}

const json_t *gs_checkpoint_get_part(const gs_checkpoint *checkpoint, gs_checkpoint_part part)
{
    return json_object_get(checkpoint->document, part_keys[part]);
}

json_t *gs_checkpoint_edit_part(gs_checkpoint *checkpoint, gs_checkpoint_part part)
{
    return gs_json_ensure(checkpoint->document, part_keys[part], json_object);
}

static gs_status advance_over(gs_checkpoint *checkpoint, const gs_offset_range *range,
                              gs_error *err)
{
    gs_source_offset stored = gs_checkpoint_position(checkpoint, range->source, range->partition);
    if (!gs_source_offset_equal(stored, range->from))
        return gs_fail(err, GS_CONFLICT,
                       "another worker has moved %s[%" PRId32 "] from %" PRId64 " to %" PRId64,
                       range->source, range->partition, range->from.offset, stored.offset);
    gs_checkpoint_set_position(checkpoint, range->source, range->partition, range->to);
    return GS_OK;
}

const json_t *gs_checkpoint_exchange(const gs_checkpoint *checkpoint)
{
    return json_object_get(checkpoint->document, "exchange");
}

gs_status gs_checkpoint_check_mode(const gs_checkpoint *checkpoint, const json_t *exchange,
                                   gs_error *err)
{
    const json_t *stored = gs_checkpoint_exchange(checkpoint);
    if (stored == exchange || json_equal(stored, exchange))
        return GS_OK;
    return gs_fail(err, GS_CONFLICT,
                   "a worker with another config has %s the table's exchange, and this one must be "
                   "restarted with that config",
                   exchange ? "closed" : "opened");
}

gs_status gs_checkpoint_ledger(const gs_checkpoint *checkpoint, const gs_table *table, json_t **out,
                               gs_error *err)
{
    const char *name = gs_json_text_or_null(checkpoint->document, "ledger");
    if (!name) {
        *out = json_object();
        return GS_OK;
    }
    char *path = gs_format(LEDGER_PATH, gs_table_location(table), name);
    gs_buffer text = {0};
    json_t *document = NULL;
    gs_status status = gs_fs_read(gs_table_fs(table), path, &text, err);
    if (status == GS_OK)
        status = parse_document(gs_buffer_bytes(&text), "ledger of input files", LEDGER_VERSION,
                                &document, err);
    *out = status == GS_OK ? json_incref(gs_json_ensure(document, "files", json_object)) : NULL;
    json_decref(document);
    gs_buffer_free(&text);
    free(path);
    return status;
}

/* Ledgers are never changed: the commit names a new one. */
static gs_status write_ledger(gs_checkpoint *checkpoint, const gs_table *table, json_t *changes,
                              gs_error *err)
{
    json_t *files, *entry;
    gs_status status = gs_checkpoint_ledger(checkpoint, table, &files, err);
    if (status != GS_OK)
        return status;
    const char *file;
    json_object_foreach(changes, file, entry)
    {
        if (json_is_null(entry))
            json_object_del(files, file);
        else
            json_object_set(files, file, entry);
    }
    json_t *document = json_pack("{siso}", "version", LEDGER_VERSION, "files", files);
    char *text = json_dumps(document, JSON_COMPACT);
    char *name = gs_format("%s.json", gs_uuid_new().text),
         *path = gs_format(LEDGER_PATH, gs_table_location(table), name);
    status = gs_fs_write(gs_table_fs(table), path, gs_bytes_of(text), err);
    gs_json_set_text(checkpoint->document, "ledger", name);
    free(path);
    free(name);
    free(text);
    json_decref(document);
    return status;
}

/* The metadata holds many summaries, so they have only what a rollback needs. */
static void store(json_t *document, gs_table_change *change)
{
    gs_json_set_int(document, "sequence-number", gs_table_change_sequence_number(change));
    if (json_object_get(json_object_get(document, part_keys[GS_CHECKPOINT_RECOVERY]), "losses"))
        gs_json_set_int(document, "version", OVERLAP_VERSION);
    gs_table_change_set_json(change, GS_CHECKPOINT_KEY, document);
    json_t *summary = json_copy(document);
    json_object_del(summary, "epochs");
    for (size_t i = 0; i < GS_COUNT(part_keys); i++)
        json_object_del(summary, part_keys[i]);
    char *text = json_dumps(summary, JSON_COMPACT);
    gs_table_change_set_summary(change, GS_CHECKPOINT_KEY, text);
    free(text);
    json_decref(summary);
}

void gs_checkpoint_amend(const gs_checkpoint *checkpoint, gs_table_change *change)
{
    gs_table_change_set_json(change, GS_CHECKPOINT_KEY, checkpoint->document);
}

void gs_checkpoint_change_mode(gs_checkpoint *checkpoint, json_t *exchange, gs_table_change *change)
{
    if (exchange)
        json_object_set(checkpoint->document, "exchange", exchange);
    else
        json_object_del(checkpoint->document, "exchange");
    store(checkpoint->document, change);
}

int64_t gs_config_revision(const gs_table *table)
{
    const char *revision = gs_table_property(table, GS_CONFIG_REVISION_KEY);
    return revision ? strtoll(revision, NULL, 10) : 0;
}

gs_status gs_config_check_revision(const gs_table *table, int64_t revision, gs_error *err)
{
    if (revision == gs_config_revision(table))
        return GS_OK;
    return gs_fail(err, GS_FAILED,
                   "another worker has changed the fields, layers, cells or grids of the table, "
                   "and this one must be restarted with that config");
}

gs_status gs_checkpoint_advance(const gs_table *table, gs_commit_requirements requirements,
                                const gs_source_progress *progress, gs_table_change *change,
                                gs_error *err)
{
    gs_checkpoint *checkpoint = NULL;
    gs_status status = gs_config_check_revision(table, requirements.config_revision, err);
    if (status == GS_OK)
        status = gs_checkpoint_read(table, &checkpoint, err);
    if (status == GS_OK)
        status = gs_checkpoint_check_mode(checkpoint, requirements.exchange, err);
    for (size_t i = 0; status == GS_OK && i < progress->ranges.count; i++)
        status = advance_over(checkpoint, &progress->ranges.items[i], err);
    if (status == GS_OK && progress->ledger)
        status = write_ledger(checkpoint, table, progress->ledger, err);
    if (status == GS_OK)
        store(checkpoint->document, change);
    gs_checkpoint_free(checkpoint);
    return status;
}

/* The checkpoint that covers exactly the rows that the current snapshot descends from. */
static gs_status surviving_checkpoint(const gs_table *table, json_t **out, gs_error *err)
{
    const gs_snapshot *snapshot = gs_table_current_snapshot(table);
    while (snapshot && !gs_snapshot_summary(snapshot, GS_CHECKPOINT_KEY) &&
           gs_snapshot_sequence_number(snapshot) > 1) {
        snapshot = gs_table_parent_snapshot(table, snapshot);
        if (!snapshot)
            return gs_fail(err, GS_FAILED,
                           "the snapshots that said how far the table had read have expired, so "
                           "\"--after-rollback skip\" is the only way on");
    }
    return parse_checkpoint(snapshot ? gs_snapshot_summary(snapshot, GS_CHECKPOINT_KEY) : NULL, out,
                            err);
}

static gs_status plan_after_rollback(void *context, const gs_table *table, gs_table_change *change,
                                     gs_error *err)
{
    gs_rollback_policy policy = *(const gs_rollback_policy *)context;
    json_t *document = NULL;
    gs_status status =
        parse_checkpoint(gs_table_property(table, GS_CHECKPOINT_KEY), &document, err);
    if (status != GS_OK || !was_rolled_back(table, document))
        goto done;
    if (policy == GS_ROLLBACK_REINGEST) {
        json_t *newer = document;
        document = NULL;
        status = surviving_checkpoint(table, &document, err);
        for (size_t i = 0; i < GS_COUNT(part_keys); i++)
            json_object_set(document, part_keys[i], json_object_get(newer, part_keys[i]));
        json_decref(newer);
        /* The records that were rejected will be read, and rejected, again. */
        if (status == GS_OK)
            status = gs_rejects_forget(table, sequence_number_of(document), change, err);
    } else {
        gs_log(GS_LOG_WARNING, "going on without the rows that the rollback removed");
    }
    if (status == GS_OK)
        store(document, change);
done:
    json_decref(document);
    return status;
}

gs_status gs_checkpoint_resolve_rollback(gs_table *table, gs_rollback_policy policy, gs_error *err)
{
    if (policy == GS_ROLLBACK_STOP)
        return GS_OK;
    return gs_table_commit(table, plan_after_rollback, &policy, err);
}
