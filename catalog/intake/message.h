/* A push through Kafka. Others may read the topic, so it carries a signature and never a token. */
#pragma once
#include "catalog/intake/delivery.h"
#include "io/kafka/kafka.h"

/* Adds its records, its deletion or its reject. */
void gs_message_deliver(gs_delivery *delivery, const char *topic,
                        const rd_kafka_message_t *message);
