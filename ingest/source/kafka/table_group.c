#include "ingest/source/kafka/table_group.h"

#include "core/backoff.h"
#include "ingest/source/kafka/topic_extent.h"
#include "io/kafka/group_owner.h"

gs_table_group gs_table_group_of(const gs_source_options *source, const gs_table *table)
{
    const char *uuid = gs_table_uuid(table);
    gs_table_group group = {
        source->group ? gs_strdup(source->group) : gs_format("geosluice-%s", uuid), NULL};
    if (source->group || gs_kafka_property_value(&source->kafka, "group.id"))
        group.owner = gs_format("%s at %s", uuid, gs_table_location(table));
    return group;
}

void gs_table_group_free(gs_table_group *group)
{
    free(group->name);
    free(group->owner);
    *group = (gs_table_group){0};
}

static gs_status refuse_if_shared(gs_status status, gs_error *err)
{
    if (status != GS_CONFLICT)
        return gs_name_outage(err, status, GS_OUTAGE_KAFKA);
    return gs_fail(err, GS_BAD_CONFIG,
                   "source.kafka.group: the workers of the table %s are in this group, and each "
                   "table would get only a part of the topic; name another group, or leave the "
                   "setting out",
                   err->message);
}

gs_status gs_table_group_claim(const gs_table_group *group, const gs_kafka_options *kafka,
                               const gs_strings *topics, bool must_exist, const atomic_bool *stop,
                               gs_error *err)
{
    if (!group->owner)
        return GS_OK;
    const gs_kafka_property defaults[] = {{"group.id", group->name}, {0}};
    rd_kafka_conf_t *conf;
    rd_kafka_t *client;
    gs_status status = gs_kafka_configure(kafka, RD_KAFKA_CONSUMER, defaults, &conf, err);
    if (status == GS_OK)
        status = gs_kafka_start(RD_KAFKA_CONSUMER, conf, &client, err);
    if (status != GS_OK)
        return status;
    gs_backoff backoff = {0};
    do {
        status = gs_kafka_group_set_owner(client, topics, group->owner, err);
        status = refuse_if_shared(gs_topic_missing_status(status, must_exist), err);
    } while (!*stop && gs_backoff_retry(&backoff, status, err));
    gs_backoff_end(&backoff);
    gs_kafka_close(client);
    return status;
}

gs_status gs_table_group_check(const gs_table_group *group, rd_kafka_t *client,
                               const gs_strings *topics, gs_error *err)
{
    return group->owner ? refuse_if_shared(
                              gs_kafka_group_check_owner(client, topics, group->owner, err), err)
                        : GS_OK;
}
