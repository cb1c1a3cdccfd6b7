/* The checkpoint's part has, for each topic:
 *
 *     {"setting": [<by time>, <value>], "id": "<topic id>", "offsets": [<offset or -1>, ...]}
 *
 * For the start at a group's offsets, "setting" is the group's name.
 */
#include "ingest/source/kafka/topic_start.h"

#include "core/backoff.h"
#include "core/json.h"
#include "ingest/source/kafka/topic_extent.h"
#include "ingest/source/kafka/topic_patterns.h"
#include "io/kafka/admin.h"

typedef struct {
    const gs_source_options *source;
    json_t *setting;
    gs_strings *topics;
    rd_kafka_t *client;
    json_t *awaited;       /* has a key for each topic that was missing */
    bool awaited_a_match;  /* the patterns matched no topic at first */
    bool expects_offsets;  /* the group was asked about a topic that it ought to know */
    bool has_some_offsets; /* it knew one */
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

/* A consumer that is still at work would go on past the offsets, and its records come twice. */
static gs_status ask_group(start_plan *plan, const char *group, gs_topic_extent *extent,
                           gs_error *err)
{
    bool is_active = false;
    gs_status status = gs_kafka_group_reads(plan->client, group, extent->name, &is_active, err);
    if (status == GS_OK && is_active)
        return gs_fail(err, GS_NOT_FOUND,
                       "source.kafka.start: the group \"%s\" still reads \"%s\"; stop its "
                       "consumers, so that its offsets are final",
                       group, extent->name);
    if (status == GS_OK)
        status = gs_kafka_group_offsets(plan->client, group, extent->name, extent->topic.partitions,
                                        extent->start, err);
    for (int32_t i = 0; i < extent->topic.partitions; i++)
        plan->has_some_offsets |= extent->start[i] != GS_NO_OFFSET;
    return status;
}

static gs_status ask_start(start_plan *plan, const char *topic, gs_kafka_start_point start,
                           json_t **out, gs_error *err)
{
    gs_topic_extent extent;
    gs_status status = gs_topic_extent_ask(plan->client, topic, start, &extent, err);
    if (status == GS_NOT_FOUND)
        json_object_set_new(plan->awaited, topic, json_true());
    /* The earliest offset is left open, since retention moves it before the first read. */
    bool is_earliest = !start.by_time && start.value == 0;
    for (int32_t i = 0; status == GS_OK && is_earliest && i < extent.topic.partitions; i++)
        extent.start[i] = GS_NO_OFFSET;
    if (status == GS_OK && start.group)
        status = ask_group(plan, start.group, &extent, err);
    if (status == GS_OK) {
        json_t *offsets = json_array();
        for (int32_t i = 0; i < extent.topic.partitions; i++)
            json_array_append_new(offsets, json_integer(extent.start[i]));
        *out = json_pack("{sO ss so}", "setting", plan->setting, "id", extent.topic.id, "offsets",
                         offsets);
    }
    gs_topic_extent_free(&extent);
    return status;
}

/* Whether the topic was made while the run waited, or came to match once the table had begun. */
static bool is_late(const start_plan *plan, const json_t *starts, const char *topic)
{
    if (gs_strings_contain(&plan->source->topics, topic))
        return json_object_get(plan->awaited, topic);
    return plan->awaited_a_match || (starts && !json_object_get(starts, topic));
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

    /* All of a late topic is later than "latest", and than an offset that was meant for others. */
    gs_kafka_start_point start = plan->source->start;
    bool is_new = is_late(plan, starts, topic),
         is_named = gs_strings_contain(&plan->source->topics, topic);
    if (is_new && !start.by_time && (start.value == GS_START_LATEST || !is_named))
        start.value = 0;
    if (is_read)
        start = (gs_kafka_start_point){0};
    plan->expects_offsets |= start.group && !is_new;
    json_t *chosen = NULL;
    gs_status status = ask_start(plan, topic, start, &chosen, err);
    json_object_set_new(fresh, topic, chosen);
    return status;
}

static gs_status plan_starts(void *context, const gs_table *table, gs_table_change *change,
                             gs_error *err)
{
    start_plan *plan = context;
    gs_checkpoint *checkpoint = NULL;
    json_t *fresh = json_object();
    gs_status status = gs_topics_find(plan->source, plan->client, plan->topics, err);
    plan->awaited_a_match |= status == GS_NOT_FOUND;
    if (status == GS_OK)
        status = gs_checkpoint_read(table, &checkpoint, err);
    for (size_t i = 0; status == GS_OK && i < plan->topics->count; i++)
        status = choose_start(plan, checkpoint, plan->topics->items[i], fresh, err);
    if (status == GS_OK && plan->expects_offsets && !plan->has_some_offsets)
        status = gs_fail(err, GS_BAD_CONFIG,
                         "source.kafka.start: the group \"%s\" has no offsets in the topics that "
                         "are new to the table; check its name, which for a sink of Kafka Connect "
                         "is connect-NAME, or start at \"earliest\"",
                         plan->source->start.group);
    if (status == GS_OK && json_object_size(fresh) > 0) {
        json_object_update(gs_checkpoint_edit_part(checkpoint, GS_CHECKPOINT_STARTS), fresh);
        gs_checkpoint_amend(checkpoint, change);
    }
    json_decref(fresh);
    gs_checkpoint_free(checkpoint);
    return gs_name_outage(err, status, GS_OUTAGE_KAFKA);
}

gs_status gs_topic_starts_commit(gs_table *table, const gs_source_options *source, bool must_exist,
                                 const atomic_bool *stop, gs_strings *topics, gs_error *err)
{
    gs_kafka_start_point start = source->start;
    start_plan plan = {
        source,
        .setting = start.group ? json_string(start.group)
                               : json_pack("[bI]", start.by_time, (json_int_t)start.value),
        .topics = topics,
        .awaited = json_object(),
    };
    gs_backoff backoff = {0};
    gs_status status = gs_kafka_connect(&source->kafka, &plan.client, err);
    for (bool is_due = status == GS_OK; is_due;) {
        status = gs_table_commit(table, plan_starts, &plan, err);
        status = gs_topic_missing_status(status, must_exist);
        is_due = !*stop && gs_backoff_retry(&backoff, status, err);
    }
    gs_backoff_end(&backoff);
    gs_kafka_close(plan.client);
    json_decref(plan.awaited);
    json_decref(plan.setting);
    return status;
}
