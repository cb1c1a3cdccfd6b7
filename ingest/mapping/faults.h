/* Why rows of a batch cannot become events. */
#pragma once
#include "core/reject_kind.h"

/* Set `rows` and zero the rest. */
typedef struct {
    size_t rows;
    char **reasons; /* one a row, NULL for a good one; itself NULL while all are good */
    gs_reject_kind kind, *kinds; /* that of the faults to come, and that of each reason */
} gs_faults;

/* A row keeps its first reason. */
void gs_faults_add(gs_faults *faults, size_t row, const char *format, ...) GS_PRINTF(3);
void gs_faults_free(gs_faults *faults);
