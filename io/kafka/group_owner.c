#include "io/kafka/group_owner.h"

#include <string.h>

/* Other programs put metadata there too. */
#define PREFIX "geosluice: "

enum {
    TIMEOUT_MS = 3000
};

void gs_kafka_group_sign_offsets(rd_kafka_topic_partition_list_t *offsets, const char *owner)
{
    for (rd_kafka_topic_partition_t *at = offsets->elems; at < offsets->elems + offsets->cnt;
         at++) {
        free(at->metadata);
        at->metadata = gs_format(PREFIX "%s", owner);
        at->metadata_size = strlen(at->metadata);
    }
}

/* The committed offset of each topic's first partition. The caller destroys `out` whatever the
 * result. */
static gs_status ask_offsets(rd_kafka_t *client, const gs_strings *topics,
                             rd_kafka_topic_partition_list_t **out, gs_error *err)
{
    *out = rd_kafka_topic_partition_list_new((int)topics->count);
    for (size_t i = 0; i < topics->count; i++)
        rd_kafka_topic_partition_list_add(*out, topics->items[i], 0);
    rd_kafka_resp_err_t code = rd_kafka_committed(client, *out, TIMEOUT_MS);
    for (int i = 0; i < (*out)->cnt && !code; i++)
        code = (*out)->elems[i].err;
    return code ? gs_fail(err, gs_kafka_status(code), "cannot read the Kafka group's offsets: %s",
                          rd_kafka_err2str(code))
                : GS_OK;
}

static gs_status check_signature(const rd_kafka_topic_partition_t *offset, const char *owner,
                                 gs_error *err)
{
    size_t skip = strlen(PREFIX);
    if (offset->metadata_size < skip || memcmp(offset->metadata, PREFIX, skip) != 0)
        return GS_OK;
    gs_bytes name = {(const char *)offset->metadata + skip, offset->metadata_size - skip};
    size_t id_size = strcspn(owner, " ");
    return name.size >= id_size && memcmp(name.data, owner, id_size) == 0
               ? GS_OK
               : gs_fail(err, GS_CONFLICT, "%.*s", (int)name.size, name.data);
}

gs_status gs_kafka_group_check_owner(rd_kafka_t *client, const gs_strings *topics,
                                     const char *owner, gs_error *err)
{
    rd_kafka_topic_partition_list_t *offsets;
    gs_status status = ask_offsets(client, topics, &offsets, err);
    for (int i = 0; status == GS_OK && i < offsets->cnt; i++)
        status = check_signature(&offsets->elems[i], owner, err);
    rd_kafka_topic_partition_list_destroy(offsets);
    return status;
}

static gs_status sign(rd_kafka_t *client, rd_kafka_topic_partition_list_t *offsets,
                      const char *owner, gs_error *err)
{
    /* Metadata needs an offset to go with. */
    for (int i = 0; i < offsets->cnt; i++)
        offsets->elems[i].offset = GS_MAX(offsets->elems[i].offset, 0);
    gs_kafka_group_sign_offsets(offsets, owner);
    rd_kafka_resp_err_t code = rd_kafka_commit(client, offsets, false);
    bool has_members = code == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID ||
                       code == RD_KAFKA_RESP_ERR_ILLEGAL_GENERATION ||
                       code == RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS;
    return !code || has_members
               ? GS_OK
               : gs_fail(err, gs_kafka_status(code), "cannot commit the Kafka group's offsets: %s",
                         rd_kafka_err2str(code));
}

gs_status gs_kafka_group_set_owner(rd_kafka_t *client, const gs_strings *topics, const char *owner,
                                   gs_error *err)
{
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < topics->count; i++)
        status = gs_kafka_describe(client, topics->items[i], &(gs_kafka_topic){0}, err);
    if (status != GS_OK)
        return status;
    rd_kafka_topic_partition_list_t *offsets;
    status = ask_offsets(client, topics, &offsets, err);
    if (status == GS_OK)
        status = sign(client, offsets, owner, err);
    rd_kafka_topic_partition_list_destroy(offsets);
    return status == GS_OK ? gs_kafka_group_check_owner(client, topics, owner, err) : status;
}
