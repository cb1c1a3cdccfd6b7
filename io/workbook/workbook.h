/* Reads the sheets of a workbook: xlsx, ods through GDAL, and xls through FreeXL. */
#pragma once
#include "io/workbook/sheet.h"

/* `path` ends in .xlsx, .ods or .xls. The caller frees `out`, even on failure. */
gs_status gs_workbook_read(const char *path, gs_sheets *out, gs_error *err);
