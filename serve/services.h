/* The services that make up the server. */
#pragma once
#include "serve/route.h"

extern const gs_service gs_page_service, gs_tables_service, gs_sql_service, gs_layers_service,
    gs_coverage_service, gs_pipeline_service, gs_rejects_service, gs_run_service, gs_stac_service,
    gs_catalog_jobs_service, gs_provider_service, gs_postgres_service;
