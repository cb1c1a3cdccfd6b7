/* The checkpoint's part has "losses", and "ends": {"<topic>": [<offset>, ...]}. */
#include "pipeline/exchange/overlap.h"

#include "ingest/source/kafka/topic_extent.h"
#include "ingest/source/kafka/topic_patterns.h"
#include "ingest/source/kafka/topic_start.h"
#include "ingest/source/origin_set.h"
#include "table/metadata_json.h"

/* The origins of this many offsets are in memory at once, in a hash table of 128 MiB. */
enum {
    LOADED_OFFSETS = 12 * 1000 * 1000
};

/* A partition's part of the overlap. */
typedef struct {
    int64_t next, end;
} remainder;

struct gs_overlap {
    gs_table *table;
    gs_origin_ranges loaded;
    GS_LIST(remainder) remainders; /* one for each of those */
    gs_origin_set origins;
};

static gs_status ask_ends(rd_kafka_t *client, const char *topic, json_t *ends, gs_error *err)
{
    gs_topic_extent extent;
    gs_status status = gs_topic_extent_ask(client, topic, (gs_kafka_start_point){0}, &extent, err);
    json_t *offsets = json_array();
    for (int32_t i = 0; status == GS_OK && i < extent.topic.partitions; i++)
        json_array_append_new(offsets, json_integer(extent.end[i]));
    json_object_set_new(ends, topic, offsets);
    gs_topic_extent_free(&extent);
    return status == GS_NOT_FOUND ? GS_OK : status;
}

gs_status gs_overlap_record(gs_checkpoint *checkpoint, rd_kafka_t *client, const gs_strings *topics,
                            gs_error *err)
{
    json_t *recovery = gs_checkpoint_edit_part(checkpoint, GS_CHECKPOINT_RECOVERY),
           *ends = gs_metadata_edit_object(recovery, "ends");
    gs_json_set_int(recovery, "losses", gs_overlap_losses(checkpoint) + 1);

    /* A topic that has left the config may come back. It has a start, as does each that matched. */
    json_t *names = json_object(), *unused;
    json_object_update(names, (json_t *)gs_checkpoint_get_part(checkpoint, GS_CHECKPOINT_STARTS));
    for (size_t i = 0; i < topics->count; i++)
        if (!gs_topic_is_pattern(topics->items[i]))
            json_object_set_new(names, topics->items[i], json_null());
    gs_status status = GS_OK;
    const char *topic;
    json_object_foreach(names, topic, unused)
    {
        if (status == GS_OK)
            status = ask_ends(client, topic, ends, err);
    }
    json_decref(names);
    return status;
}

int64_t gs_overlap_losses(const gs_checkpoint *checkpoint)
{
    return gs_json_int(gs_checkpoint_get_part(checkpoint, GS_CHECKPOINT_RECOVERY), "losses");
}

static void add_topic(gs_overlap *overlap, const gs_checkpoint *checkpoint, const char *topic)
{
    const json_t *recovery = gs_checkpoint_get_part(checkpoint, GS_CHECKPOINT_RECOVERY),
                 *ends = json_object_get(json_object_get(recovery, "ends"), topic);
    for (int32_t i = 0; (size_t)i < json_array_size(ends); i++) {
        remainder rest = {gs_topic_next_position(checkpoint, topic, i).offset,
                          json_integer_value(json_array_get(ends, (size_t)i))};
        if (rest.next >= rest.end)
            continue;
        *gs_list_add(&overlap->remainders) = rest;
        *gs_list_add(&overlap->loaded) = (gs_origin_range){topic, .partition = i};
    }
}

gs_overlap *gs_overlap_new(gs_table *table, const gs_strings *topics,
                           const gs_checkpoint *checkpoint)
{
    gs_overlap *overlap = gs_alloc(1, sizeof *overlap);
    overlap->table = table;
    for (size_t i = 0; i < topics->count; i++)
        add_topic(overlap, checkpoint, topics->items[i]);
    if (overlap->loaded.count > 0)
        return overlap;
    gs_overlap_free(overlap);
    return NULL;
}

void gs_overlap_free(gs_overlap *overlap)
{
    if (!overlap)
        return;
    gs_origin_set_free(&overlap->origins);
    free(overlap->loaded.items);
    free(overlap->remainders.items);
    free(overlap);
}

/* All partitions at once, since each load reads the table. */
static gs_status load_onwards(gs_overlap *overlap, const gs_source_progress *progress,
                              gs_error *err)
{
    int64_t share = LOADED_OFFSETS / (int64_t)overlap->loaded.count;
    for (size_t i = 0; i < overlap->loaded.count; i++) {
        gs_origin_range *range = &overlap->loaded.items[i];
        const remainder *rest = &overlap->remainders.items[i];
        const gs_offset_range *read =
            gs_source_progress_range(progress, range->topic, range->partition);
        range->from = read ? read->from.offset : rest->next;
        range->until = GS_MIN(rest->next + share, rest->end);
    }
    gs_origin_set_free(&overlap->origins);
    gs_status status = gs_origin_set_load(overlap->table, &overlap->loaded, &overlap->origins, err);
    for (size_t i = 0; status != GS_OK && i < overlap->loaded.count; i++)
        overlap->loaded.items[i].until = overlap->loaded.items[i].from;
    return status;
}

gs_status gs_overlap_filter(gs_overlap *overlap, gs_source_batch *batch, gs_error *err)
{
    bool overlaps = false, is_loaded = true;
    for (size_t i = 0; overlap && i < overlap->loaded.count; i++) {
        const gs_origin_range *range = &overlap->loaded.items[i];
        remainder *rest = &overlap->remainders.items[i];
        const gs_offset_range *read =
            gs_source_progress_range(&batch->progress, range->topic, range->partition);
        if (read)
            rest->next = read->to.offset;
        if (!read || read->from.offset >= rest->end)
            continue;
        overlaps = true;
        is_loaded &=
            read->from.offset >= range->from && GS_MIN(rest->next, rest->end) <= range->until;
    }
    gs_status status = is_loaded ? GS_OK : load_onwards(overlap, &batch->progress, err);
    if (status != GS_OK || !overlaps)
        return status;
    for (size_t i = 0; i < batch->decoded.events.count; i++)
        gs_origin_set_drop_from(&overlap->origins, &batch->decoded.events.items[i]);
    gs_origin_set_drop_from(&overlap->origins, &batch->decoded.rejects);
    return GS_OK;
}
