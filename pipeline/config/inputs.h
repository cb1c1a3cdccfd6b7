#pragma once
#include "pipeline/config/settings.h"

/* Opens the cluster that `source.files` names, or gives NULL if the files are all local. */
gs_status gs_settings_open_input_cluster(const gs_settings *settings, gs_fs **out, gs_error *err);
