/* A broker that is shutting down says for a moment that the cluster has no brokers, and librdkafka
 * forgets all that it knew. If the connection closes just then, version 2.14 also calls off its
 * return to the bootstrap servers, and the client never connects again. */
#pragma once
#include <librdkafka/rdkafka.h>

/* Gives the client that is made from `conf` those servers again while it reaches no broker. */
void gs_kafka_keep_reconnecting(rd_kafka_conf_t *conf);
