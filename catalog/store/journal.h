/* The journal is the catalog's Iceberg table: a row for every revision of every entry, numbered
 * from 1 with no gaps. A commit sets a property to its last number, so each builds on the one
 * before. */
#pragma once
#include "table/commit.h"
#include "table/scan.h"

/* Its columns, in order. */
typedef enum {
    GS_JOURNAL_KIND,
    GS_JOURNAL_COLLECTION,
    GS_JOURNAL_ID,
    GS_JOURNAL_REVISION,
    GS_JOURNAL_STORED_AT, /* never goes back */
    GS_JOURNAL_DELETED,
    GS_JOURNAL_DOCUMENT,
    GS_JOURNAL_CHECKSUM, /* of the document and the original */

    /* The latest date that a publisher has given the record. An undated revision and a deletion
     * repeat the one before, so the last row alone decides what is outdated. */
    GS_JOURNAL_REVISED_AT,

    /* The rest are null unless the row holds a record. */
    GS_JOURNAL_PROVIDER,
    GS_JOURNAL_FORMAT,
    GS_JOURNAL_DATETIME,
    GS_JOURNAL_START,
    GS_JOURNAL_END,
    GS_JOURNAL_PLATFORM,
    GS_JOURNAL_CLOUD_COVER,
    GS_JOURNAL_TITLE,
    GS_JOURNAL_DESCRIPTION,
    GS_JOURNAL_KEYWORDS,
    GS_JOURNAL_INSTRUMENTS,
    GS_JOURNAL_THEMES,
    GS_JOURNAL_GEOMETRY,
    GS_JOURNAL_GEOID_LEVEL,
    GS_JOURNAL_GEOIDS,
    GS_JOURNAL_REGIONS,
    GS_JOURNAL_ORIGINAL,
    GS_JOURNAL_COLUMNS,
} gs_journal_column;

/* Makes the table if `create` is set and there is none. */
gs_status gs_journal_open(gs_fs *fs, const char *location, bool create, gs_table **out,
                          gs_error *err);

int64_t gs_journal_revision(const gs_table *table);
void gs_journal_set_revision(gs_table_change *change, int64_t revision);

/* An empty batch with the table's columns. */
gs_batch gs_journal_rows(const gs_table *table);

/* As gs_data_file_write. */
gs_status gs_journal_write(gs_fs *fs, const gs_table *table, const gs_batch *rows,
                           const uint32_t *order, size_t count, gs_data_file **out, gs_error *err);

typedef struct {
    int64_t after, last; /* revisions */
    int64_t stored_from_us;
    bool with_originals;
} gs_journal_range;

typedef gs_status gs_journal_visitor(void *context, const gs_batch *rows, gs_error *err);

/* Visits the rows of a range, in batches that lie within one day. They come in order of revision
 * unless files have been rewritten. */
gs_status gs_journal_read(const gs_table *table, gs_journal_range range, gs_journal_visitor *visit,
                          void *context, gs_error *err);

/* ---- Values. A null reads as no bytes, or as 0. ---- */

gs_bytes gs_journal_bytes(const gs_batch *rows, gs_journal_column column, size_t row);
int64_t gs_journal_long(const gs_batch *rows, gs_journal_column column, size_t row);
bool gs_journal_is_deleted(const gs_batch *rows, size_t row);

/* A list's items are these rows of another column. */
typedef struct {
    const gs_column *items;
    size_t first, end;
} gs_journal_list;

gs_journal_list gs_journal_items(const gs_batch *rows, gs_journal_column column, size_t row);

int64_t gs_journal_checksum(gs_bytes document, gs_bytes original);

/* Whether rows of the journal are the revisions that they should be: each once, and unchanged. */
typedef struct {
    int64_t after, last, rows;
    uint8_t *seen; /* a bit for each revision */
} gs_audit;

gs_audit gs_audit_begin(int64_t after, int64_t last);

/* The rows have their originals. */
gs_status gs_audit_add(gs_audit *audit, const gs_batch *rows, gs_error *err);

/* Frees the audit's memory. Yields `status`, unless that is GS_OK and revisions are missing. */
gs_status gs_audit_end(gs_audit *audit, gs_status status, gs_error *err);
