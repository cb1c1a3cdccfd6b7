#include "io/workbook/workbook.h"

#include "core/number.h"
#include "core/text.h"
#include "io/gdal/dataset.h"
#include "io/workbook/xlsx.h"

#include <freexl.h>

static void append_layer(gs_buffer *csv, OGRLayerH layer)
{
    int width = OGR_FD_GetFieldCount(OGR_L_GetLayerDefn(layer));
    for (OGRFeatureH row; (row = OGR_L_GetNextFeature(layer)); OGR_F_Destroy(row)) {
        for (int i = 0; i < width; i++) {
            gs_sheet_append_text(csv, OGR_F_GetFieldAsString(row, i));
            gs_buffer_append(csv, i + 1 < width ? "," : "\n", 1);
        }
    }
}

static gs_status read_ods(const char *path, gs_sheets *out, gs_error *err)
{
    GDALDatasetH dataset;
    gs_status status = gs_gdal_open(path, NULL, NULL, &dataset, err);
    if (status != GS_OK)
        return gs_fail(err, status, GS_WORKBOOK_DAMAGED);
    for (int i = 0; i < GDALDatasetGetLayerCount(dataset); i++) {
        OGRLayerH layer = GDALDatasetGetLayer(dataset, i);
        append_layer(gs_sheets_add(out, OGR_L_GetName(layer)), layer);
    }
    if (CPLGetLastErrorType() >= CE_Failure)
        status =
            gs_fail(err, GS_BAD_INPUT, "the workbook cannot be read: %s", CPLGetLastErrorMsg());
    GDALClose(dataset);
    return status;
}

static int append_xls_sheet(gs_buffer *csv, const void *book)
{
    unsigned rows = 0;
    unsigned short width = 0;
    int result = freexl_worksheet_dimensions(book, &rows, &width);
    for (size_t i = 0; result == FREEXL_OK && i < (size_t)rows * width; i++) {
        FreeXL_CellValue cell = {.type = FREEXL_CELL_NULL};
        result = freexl_get_cell_value(book, (unsigned)(i / width), (uint16_t)(i % width), &cell);
        if (cell.type == FREEXL_CELL_INT)
            gs_number_append_int64(csv, cell.value.int_value);
        else if (cell.type == FREEXL_CELL_DOUBLE)
            gs_number_append_double(csv, cell.value.double_value);
        else if (cell.type != FREEXL_CELL_NULL && cell.value.text_value)
            gs_sheet_append_text(csv, cell.value.text_value);
        gs_buffer_append(csv, (i + 1) % width ? "," : "\n", 1);
    }
    return result;
}

static gs_status read_xls(const char *path, gs_sheets *out, gs_error *err)
{
    const void *book = NULL;
    unsigned count = 0, protection = FREEXL_BIFF_PLAIN;
    int result = freexl_open(path, &book);
    if (result == FREEXL_OK) {
        freexl_get_info(book, FREEXL_BIFF_PASSWORD, &protection);
        result = freexl_get_info(book, FREEXL_BIFF_SHEET_COUNT, &count);
    }
    for (unsigned i = 0; result == FREEXL_OK && i < count; i++) {
        const char *name = NULL;
        freexl_get_worksheet_name(book, (uint16_t)i, &name);
        result = freexl_select_active_worksheet(book, (uint16_t)i);
        if (result == FREEXL_OK)
            result = append_xls_sheet(gs_sheets_add(out, name ? name : ""), book);
    }
    if (book)
        freexl_close(book);
    if (result != FREEXL_OK || protection == FREEXL_BIFF_OBFUSCATED)
        return gs_fail(err, GS_BAD_INPUT, GS_WORKBOOK_DAMAGED);
    return GS_OK;
}

gs_status gs_workbook_read(const char *path, gs_sheets *out, gs_error *err)
{
    *out = (gs_sheets){0};
    if (gs_text_ends_in(path, ".xls"))
        return read_xls(path, out, err);
    return gs_text_ends_in(path, ".ods") ? read_ods(path, out, err) : gs_xlsx_read(path, out, err);
}
