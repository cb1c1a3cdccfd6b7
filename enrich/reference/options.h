/* Where a table's reference data is kept, and which datasets a config asks for. A dataset is a
 * layer or the cell list. */
#pragma once
#include "index/reference_snapshot.h"
#include "io/fs/fs.h"
#include "io/kafka/kafka.h"

/* The cell list's name as a dataset. */
#define GS_CELLS_NAME "cells"

/* What it means that a layer's or the cell list's file differs from the one in the log. */
typedef enum {
    GS_CHANGED_UNSAID, /* opening fails, and its message offers the other two */
    GS_CHANGED_FROM,   /* --changed-from: the differences apply from a time */
    GS_CHANGED_ALWAYS, /* --changed-always: the file is the new baseline */
} gs_file_change;

/* Borrows what it points to, which must outlast the reference and every snapshot taken from it. */
typedef struct {
    gs_fs *fs;            /* NULL stands for an empty log, to a reader */
    const char *location; /* the table's; the table itself need not exist yet */
    const gs_layer_options *layers;
    size_t layer_count;
    const gs_cell_options *cells; /* NULL without a cell list */
    const char *store;            /* a local folder; NULL for the user's cache */
    size_t threads;               /* for building an index; 0 for all processors */

    /* The rest is for gs_reference_open alone. */
    const char *topic; /* of metadata pushes; NULL without them */
    const gs_kafka_options *kafka;
    gs_file_change change;
    int64_t changed_from_us;
    bool skip_lost_pushes; /* --skip-gap: go on past a gap in the topic */
} gs_reference_options;

size_t gs_reference_threads(const gs_reference_options *options);

/* Datasets are numbered from 0: the layers, and then the cell list if there is one. */
size_t gs_reference_dataset_count(const gs_reference_options *options);
const char *gs_reference_dataset_name(const gs_reference_options *options, size_t number);
const char *gs_reference_dataset_path(const gs_reference_options *options, size_t number);

/* Reads the file at `path` with the dataset's settings; NULL is the dataset's own file. */
gs_status gs_reference_dataset_load(const gs_reference_options *options, size_t number,
                                    const char *path, gs_batch *features, gs_error *err);
