/* Reads xlsx (ECMA-376) with libarchive and libxml2. GDAL's driver drops the time of day from a
 * cell in the common format "yyyy-mm-dd h:mm:ss". */
#pragma once
#include "io/workbook/sheet.h"

/* Adds the sheets to `out`. */
gs_status gs_xlsx_read(const char *path, gs_sheets *out, gs_error *err);
