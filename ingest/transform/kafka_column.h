/* The struct `kafka`, through which an expression reads a message's key, timestamp and headers. */
#pragma once
#include "ingest/message.h"

#define GS_KAFKA_COLUMN "kafka"

/* A set of members is these, joined by |. */
typedef enum {
    GS_KAFKA_KEY = 1 << 0,
    GS_KAFKA_TIMESTAMP = 1 << 1,
    GS_KAFKA_HEADERS = 1 << 2,
    GS_KAFKA_ALL = (1 << 3) - 1,
} gs_kafka_member;

/* 0 if no member has that name. */
unsigned gs_kafka_member_named(const char *name);

/* Has only those `members`, and a row for each message. */
gs_column gs_kafka_column(unsigned members, const gs_message *const *messages, size_t count);
