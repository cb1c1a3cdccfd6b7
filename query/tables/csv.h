/* CSV files as tables for SQL. GDAL knows no titles above a header and no decimal commas, and gives
 * every field as text, so they are read as files of events are. */
#pragma once
#include "index/load/feature_file.h"

bool gs_is_csv_name(const char *path);

/* As gs_feature_file_read. A column that holds only numbers, or only booleans, has that type. */
gs_status gs_csv_features_read(const char *path, gs_batch *features, gs_error *err);
