#include "ingest/mapping/faults.h"

#include <stdarg.h>
#include <stdio.h>

void gs_faults_add(gs_faults *faults, size_t row, const char *format, ...)
{
    if (!faults->reasons) {
        faults->reasons = gs_alloc(faults->rows, sizeof *faults->reasons);
        faults->kinds = gs_alloc(faults->rows, sizeof *faults->kinds);
    }
    if (faults->reasons[row])
        return;
    gs_error reason;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason.message, sizeof reason.message, format, arguments);
    va_end(arguments);
    faults->reasons[row] = gs_strdup(reason.message);
    faults->kinds[row] = faults->kind;
}

void gs_faults_free(gs_faults *faults)
{
    for (size_t row = 0; faults->reasons && row < faults->rows; row++)
        free(faults->reasons[row]);
    free(faults->reasons);
    free(faults->kinds);
    faults->reasons = NULL;
    faults->kinds = NULL;
}
