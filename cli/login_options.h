/* The options by which commands that have no config reach secured servers. */
#pragma once
#include "cli/arguments.h"
#include "io/kafka/kafka.h"

/* clang-format off */
#define GS_KERBEROS_OPTIONS \
    {"keytab", "FILE", "log in to Kerberos with it (the ticket of kinit)", 0}, \
    {"principal", "NAME", "as whom (the first in the keytab)", 0}

#define GS_KAFKA_LOGIN_OPTIONS \
    {"kafka-properties", "FILE", "librdkafka's NAME=VALUE lines, for TLS and SASL", 0}, \
    GS_KERBEROS_OPTIONS
/* clang-format on */

/* Call before any thread starts. */
gs_status gs_read_kerberos_options(const gs_arguments *arguments, gs_error *err);

/* Reads those too, and --brokers. Free `out` with gs_kafka_login_free whatever the result. */
gs_status gs_read_kafka_login(const gs_arguments *arguments, gs_kafka_options *out, gs_error *err);
void gs_kafka_login_free(gs_kafka_options *options);
