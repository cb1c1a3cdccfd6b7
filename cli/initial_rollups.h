/* The rollups that `init` writes, with which the dashboard stays quick on a large table. */
#pragma once
#include "cli/initial_config.h"

/* Adds the sample's columns that look like a radio network's KPIs. */
void gs_propose_kpis(const gs_batch *events, gs_strings *out);

void gs_initial_rollups_write(const gs_initial_config *config, gs_buffer *out);
