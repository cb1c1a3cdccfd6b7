/* The exchange between workers: a topic of rows, with a partition for each range of the plan, and a
 * compacted topic of state. One transaction puts rows in the first and the source positions that
 * they cover in the second; the table then keeps positions in the first.
 *
 * The table records its exchange. Each has topics of its own, so a worker that missed a change of
 * mode can only write where nobody reads. */
#pragma once
#include "pipeline/config/settings.h"
#include "table/checkpoint.h"

#include <jansson.h>
#include <stdatomic.h>

typedef struct {
    const char *name, *id;
} gs_exchange_topic;

typedef struct {
    const gs_settings *settings;
    json_t *record; /* as in the table; the next four are read from it */
    gs_exchange_topic rows, state;
    const char *group; /* the source's */
    int32_t partitions;
    bool is_draining;
    int64_t earlier_losses; /* of the table's exchanges */
    rd_kafka_t *admin;      /* sees past open transactions */

    /* Between this worker's two ends. */
    atomic_bool has_sent_all, is_congested;
    struct gs_exchange_absence *absence;
} gs_exchange;

/* The exchange that `checkpoint` records; NULL if the table's workers write to it directly. */
gs_status gs_exchange_open(const gs_settings *settings, const gs_checkpoint *checkpoint,
                           gs_exchange **out, gs_error *err);
void gs_exchange_close(gs_exchange *exchange);

/* A client like an exchange's `admin`. */
gs_status gs_exchange_connect(const gs_settings *settings, rd_kafka_t **out, gs_error *err);

/* GS_FAILED if the topic was created again, or has been missing for some seconds. The exchange is
 * then lost. */
gs_status gs_exchange_check_topic(const gs_exchange *exchange, gs_exchange_topic topic,
                                  gs_error *err);
bool gs_exchange_is_lost(const gs_exchange *exchange);

/* Whether the table has read each partition of the rows up to its entry in `ends`. */
bool gs_exchange_is_passed(const gs_exchange *exchange, const gs_checkpoint *checkpoint,
                           const int64_t *ends);

/* Checks the topic, and gives the offset of the next message in each of its partitions. */
gs_status gs_exchange_ends(const gs_exchange *exchange, gs_exchange_topic topic, int64_t *ends,
                           gs_error *err);
