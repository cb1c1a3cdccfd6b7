/* Checks a worker's layer and cell files against those in the reference log. */
#pragma once
#include "enrich/reference/view.h"

/* Adds one log entry for the files that are new, and for changed ones if the options say what the
 * change means. Any other change is GS_BAD_CONFIG and leaves the log as it was. The view does not
 * move. */
gs_status gs_reference_view_check_files(gs_reference_view *view, gs_error *err);
