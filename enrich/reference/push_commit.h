/* Commits a batch of pushes as the next entry of the reference log. */
#pragma once
#include "enrich/reference/view.h"
#include "io/kafka/reader.h"

/* Accepts or rejects each message that the view does not cover yet, appends an entry that says so,
 * and moves the view to it. GS_CONFLICT if another worker wrote an entry first. */
gs_status gs_reference_view_commit_pushes(gs_reference_view *view, const char *topic_id,
                                          const gs_kafka_messages *messages, gs_error *err);

/* Logs the first five. */
void gs_push_warn_of_rejects(const gs_batch *rejects);
