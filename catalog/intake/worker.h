/* Takes in pushes from the topic and runs pulls as they fall due, on threads of its own. Faults are
 * logged and waited out. */
#pragma once
#include "catalog/intake/topic.h"

typedef struct gs_intake_worker gs_intake_worker;

/* Borrows both. Without a topic, this worker pulls every provider. */
gs_status gs_intake_worker_start(const gs_catalog_intake *intake,
                                 const gs_intake_topic_options *topic, gs_intake_worker **out,
                                 gs_error *err);

/* Call once the intake's `stop` is set. Accepts NULL. */
void gs_intake_worker_finish(gs_intake_worker *worker);
