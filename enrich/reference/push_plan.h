/* Sends the differences between a file and the reference log to the metadata topic, as pushes. */
#pragma once
#include "enrich/reference/view.h"

/* Empty when zeroed. */
typedef struct {
    gs_batch changes;
    gs_type id_type;
} gs_push_plan;

/* Finds the changes that turn a dataset, as the log has it at `from_us`, into the file at `path`,
 * which is read with the dataset's settings. The caller frees `out->changes` whatever the result.
 */
gs_status gs_push_plan_file(gs_reference_view *view, size_t dataset, const char *path,
                            int64_t from_us, gs_push_plan *out, gs_error *err);

/* Sends nothing if any push is larger than the topic or a worker would take. */
gs_status gs_push_plan_send(const gs_push_plan *plan, const gs_kafka_options *kafka,
                            const char *topic, gs_error *err);
