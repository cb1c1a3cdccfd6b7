/* A push through Kafka. Others may read the topic, so it carries a signature and never a token. */
#pragma once
#include "catalog/intake/batch.h"
#include "io/kafka/kafka.h"

/* Adds its records, its deletion or its reject. */
void gs_intake_batch_add_message(gs_intake_batch *batch, const char *topic,
                                 const rd_kafka_message_t *message);
