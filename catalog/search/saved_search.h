/* Saved searches, whose new matches are published. Each belongs to a user. */
#pragma once
#include "catalog/search/search.h"
#include "io/kafka/producer.h"

/* Records that are added or revised from now on are its matches. NULL `parameters` deletes it. */
gs_status gs_saved_search_put(gs_catalog *catalog, const char *user, const char *name,
                              const json_t *parameters, gs_error *err);

/* An array of {"name", "user", "search"}: the viewer's own, or all for an administrator. */
gs_status gs_saved_search_list(gs_catalog *catalog, gs_viewer viewer, json_t **out, gs_error *err);

/* Sends the matches that nobody has sent yet, each at least once. Any number of servers may do so.
 * `looked` is an object that the caller keeps between calls, empty at first. */
gs_status gs_saved_search_publish(gs_catalog *catalog, gs_kafka_producer *producer, json_t *looked,
                                  gs_error *err);
