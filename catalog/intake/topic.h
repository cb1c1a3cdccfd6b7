/* The Kafka topic that providers push to. Its consumer group also distributes the pulls: each
 * provider belongs to a partition, and is pulled by the worker that holds it. */
#pragma once
#include "catalog/intake/batch.h"
#include "catalog/intake/intake.h"
#include "io/kafka/kafka.h"

typedef struct {
    gs_kafka_options kafka;
    const char *name; /* NULL if there is no topic */
    const char *group;
} gs_intake_topic_options;

typedef struct gs_intake_topic gs_intake_topic;

/* Joins the group without waiting for it. Borrows both. */
gs_status gs_intake_topic_open(const gs_catalog_intake *intake,
                               const gs_intake_topic_options *options, gs_intake_topic **out,
                               gs_error *err);
void gs_intake_topic_close(gs_intake_topic *topic);

/* Waits briefly for messages, and commits them with their offsets. May be called again after a
 * failure. */
gs_status gs_intake_topic_step(gs_intake_topic *topic, gs_error *err);

bool gs_intake_topic_holds(const gs_intake_topic *topic, const char *provider);

/* A push through Kafka. Others may read the topic, so it carries a signature and never a token.
 * Adds its records, its deletion or its reject. Fails, and adds nothing, if the catalog cannot say
 * whether the signature holds. */
gs_status gs_intake_batch_add_message(gs_intake_batch *batch, const char *topic,
                                      const rd_kafka_message_t *message, gs_error *err);
