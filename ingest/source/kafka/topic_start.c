/* The checkpoint's part has, for each topic:
 *
 *     {"setting": [<by time>, <value>], "id": "<topic id>", "offsets": [<offset or -1>, ...]}
 */
#include "ingest/source/kafka/topic_start.h"

#include "core/backoff.h"
#include "core/json.h"
#include "ingest/source/kafka/topic_extent.h"

typedef struct {
    const gs_source_options *source;
    json_t *setting;
    rd_kafka_t *client; /* NULL until it is needed */
    json_t *awaited;    /* has a key for each topic that was missing */
} start_plan;

gs_source_offset gs_topic_next_position(const gs_checkpoint *checkpoint, const char *topic,
                                        int32_t partition)
{
    gs_source_offset position = gs_checkpoint_position(checkpoint, topic, partition);
    const json_t *start =
        json_object_get(gs_checkpoint_get_part(checkpoint, GS_CHECKPOINT_STARTS), topic);
    if (position.offset != GS_NO_OFFSET || !start)
        return position;
    const json_t *offset = json_array_get(json_object_get(start, "offsets"), (size_t)partition);
    return offset ? gs_source_offset_at(gs_json_text(start, "id"), json_integer_value(offset))
                  : gs_source_offset_at("", 0);
}

static bool has_position(const gs_checkpoint *checkpoint, const char *topic)
{
    gs_strings sources = gs_checkpoint_sources(checkpoint);
    bool found = gs_strings_contain(&sources, topic);
    gs_strings_free(&sources);
    return found;
}

static gs_status ask_start(start_plan *plan, const char *topic, gs_kafka_start_point start,
                           json_t **out, gs_error *err)
{
    gs_topic_extent extent = {0};
    gs_status status =
        plan->client ? GS_OK : gs_kafka_connect(&plan->source->kafka, &plan->client, err);
    if (status == GS_OK)
        status = gs_topic_extent_ask(plan->client, topic, start, &extent, err);
    if (status == GS_NOT_FOUND)
        json_object_set_new(plan->awaited, topic, json_true());
    if (status == GS_OK) {
        /* The earliest offset is left open, since retention moves it before the first read. */
        bool is_earliest = !start.by_time && start.value == 0;
        json_t *offsets = json_array();
        for (int32_t i = 0; i < extent.topic.partitions; i++)
            json_array_append_new(offsets,
                                  json_integer(is_earliest ? GS_NO_OFFSET : extent.start[i]));
        *out = json_pack("{sO ss so}", "setting", plan->setting, "id", extent.topic.id, "offsets",
                         offsets);
    }
    gs_topic_extent_free(&extent);
    return status;
}

/* Adds to `fresh` the start that `topic` needs, if any. */
static gs_status choose_start(start_plan *plan, const gs_checkpoint *checkpoint, const char *topic,
                              json_t *fresh, gs_error *err)
{
    const json_t *starts = gs_checkpoint_get_part(checkpoint, GS_CHECKPOINT_STARTS),
                 *known = json_object_get(starts, topic);
    /* An earlier release kept no starts, and left the positions in its exchange. */
    bool is_read =
        has_position(checkpoint, topic) || (!starts && gs_checkpoint_exchange(checkpoint));
    if (known && (is_read || json_equal(json_object_get(known, "setting"), plan->setting)))
        return GS_OK;

    /* All of a topic that was made while the run waited is later than "latest". */
    gs_kafka_start_point start = plan->source->start;
    if (is_read || (start.value == GS_START_LATEST && json_object_get(plan->awaited, topic)))
        start = (gs_kafka_start_point){0};
    json_t *chosen = NULL;
    gs_status status = ask_start(plan, topic, start, &chosen, err);
    json_object_set_new(fresh, topic, chosen);
    return status;
}

static gs_status plan_starts(void *context, const gs_table *table, gs_table_change *change,
                             gs_error *err)
{
    start_plan *plan = context;
    const gs_strings *topics = &plan->source->topics;
    gs_checkpoint *checkpoint;
    json_t *fresh = json_object();
    gs_status status = gs_checkpoint_read(table, &checkpoint, err);
    for (size_t i = 0; status == GS_OK && i < topics->count; i++)
        status = choose_start(plan, checkpoint, topics->items[i], fresh, err);
    if (status == GS_OK && json_object_size(fresh) > 0) {
        json_object_update(gs_checkpoint_edit_part(checkpoint, GS_CHECKPOINT_STARTS), fresh);
        gs_checkpoint_amend(checkpoint, change);
    }
    json_decref(fresh);
    gs_checkpoint_free(checkpoint);
    return gs_name_outage(err, status, GS_OUTAGE_KAFKA);
}

gs_status gs_topic_starts_commit(gs_table *table, const gs_source_options *source, bool must_exist,
                                 const atomic_bool *stop, gs_error *err)
{
    start_plan plan = {
        source,
        .setting = json_pack("[bI]", source->start.by_time, (json_int_t)source->start.value),
        .awaited = json_object(),
    };
    gs_backoff backoff = {0};
    gs_status status;
    do {
        status = gs_table_commit(table, plan_starts, &plan, err);
        status = gs_topic_missing_status(status, must_exist);
    } while (!*stop && gs_backoff_retry(&backoff, status, err));
    gs_backoff_end(&backoff);
    gs_kafka_close(plan.client);
    json_decref(plan.awaited);
    json_decref(plan.setting);
    return status;
}
