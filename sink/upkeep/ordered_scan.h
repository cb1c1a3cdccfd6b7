/* Reads data files on several threads, and passes their rows on in an order that does not depend on
 * how many there are. */
#pragma once
#include "sink/upkeep/rewriter.h"
#include "table/scan.h"

/* Borrows what it points to. Callbacks get a file as its index in `files`. */
typedef struct {
    const gs_upkeep_options *options;
    const gs_scan *scan;
    gs_data_files files;

    /* The columns to read of a file, or NULL to skip it. */
    const gs_schema *(*columns)(void *context, size_t file);

    /* Optional. Moves `rows`, changed at will, to the end of `out`. Threads call it at once, each
     * with a number of its own below gs_ordered_scan_threads. */
    gs_status (*transform)(void *context, size_t thread, gs_batch *rows, gs_batches *out,
                           gs_error *err);

    /* Gets one batch at a time, which it may change or take. */
    gs_status (*consume)(void *context, size_t file, gs_batch *rows, gs_error *err);
    void *context;

    /* Set this if the files share a partition, and their rows go to this rewriter with the keys
     * that they have. Row groups are then read by their least keys, which raise its floor. */
    gs_rewriter *rewriter;

    const gs_data_file *unreadable; /* is set if the scan fails in reading a file */
} gs_ordered_scan;

size_t gs_ordered_scan_threads(const gs_upkeep_options *options);

gs_status gs_ordered_scan_run(gs_ordered_scan *scan, gs_error *err);
