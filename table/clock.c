#include "table/clock.h"

/* Kerberos allows as much, so a cluster's clocks are usually held to it. */
#define MAX_SKEW_US (5 * 60 * GS_SECOND_US)

gs_status gs_table_measure_clock(const gs_table *table, gs_error *err)
{
    char *folder = gs_format("%s/metadata", gs_table_location(table));
    gs_status status = gs_fs_measure_clock(gs_table_fs(table), folder, err);
    free(folder);
    return status;
}

bool gs_table_clocks_agree(const gs_table *table)
{
    return llabs(gs_fs_clock_skew_us(gs_table_fs(table))) <= MAX_SKEW_US;
}

gs_status gs_table_checked_now(const gs_table *table, int64_t *now_us, gs_error *err)
{
    gs_status status = gs_table_measure_clock(table, err);
    *now_us = gs_fs_now_us(gs_table_fs(table));
    if (status != GS_OK || gs_table_clocks_agree(table))
        return status;
    /* In whole minutes, so that the message stays the same and is logged once. */
    double minutes = (double)gs_fs_clock_skew_us(gs_table_fs(table)) / (60 * GS_SECOND_US);
    return gs_fail(err, GS_FAILED,
                   "this machine's clock is %.0f minutes %s that of the file system at %s; nothing "
                   "is deleted until the one that is wrong has been set",
                   minutes < 0 ? -minutes : minutes, minutes < 0 ? "ahead of" : "behind",
                   gs_table_location(table));
}
