/* Holding a worker's layer and cell files against the record. */
#pragma once
#include "enrich/reference/view.h"

/* Records, in one entry, the files that are new and those whose change the options explain. Any
 * other change is GS_BAD_CONFIG, and then the log stays as it was. The view itself does not move.
 */
gs_status gs_reference_view_check_files(gs_reference_view *view, gs_error *err);
