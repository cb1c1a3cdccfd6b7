/* GDAL's fields as columns. */
#pragma once
#include "core/column.h"
#include "io/gdal/dataset.h"

gs_column gs_field_column(const char *name, OGRFieldDefnH field);

/* Appends a feature's value to the field's column. False if it is text that is not UTF-8, in which
 * case the stray bytes are appended as \xNN. */
bool gs_field_append(gs_column *column, OGRFeatureH feature, int field);
