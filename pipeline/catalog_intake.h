/* The intake that a config describes. */
#pragma once
#include "pipeline/catalog_context.h"
#include "pipeline/config/intake.h"

/* Borrows the site and `stop`. Close it whatever the result. */
gs_status gs_catalog_intake_open(const gs_catalog_context *catalog_context, const atomic_bool *stop,
                                 gs_catalog_intake *out, gs_error *err);
void gs_catalog_intake_close(gs_catalog_intake *intake);
