/* Takes pushes from the metadata topic into the reference log. Every worker does so; the first to
 * write an entry wins, and the others find that it covers what they had read. */
#pragma once
#include "enrich/reference/view.h"

typedef struct gs_push_intake gs_push_intake;

/* `view` must outlast the intake, which moves it along. */
gs_status gs_push_intake_open(gs_reference_view *view, gs_push_intake **out, gs_error *err);
void gs_push_intake_close(gs_push_intake *intake);

/* After a failure of either, the next call starts again from the log. */

/* Waits a moment for pushes, and takes in those that came. */
gs_status gs_push_intake_step(gs_push_intake *intake, gs_error *err);

/* Returns once the view covers all that the topic held when it was called. */
gs_status gs_push_intake_catch_up(gs_push_intake *intake, gs_error *err);
