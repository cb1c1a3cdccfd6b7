/* The intake that a config describes. */
#pragma once
#include "pipeline/catalog_site.h"
#include "pipeline/settings_intake.h"

/* Borrows the site and `stop`. Close it whatever the result. */
gs_status gs_catalog_intake_open(const gs_catalog_site *site, const atomic_bool *stop,
                                 gs_catalog_intake *out, gs_error *err);
void gs_catalog_intake_close(gs_catalog_intake *intake);
