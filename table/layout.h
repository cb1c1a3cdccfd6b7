/* Partition specs and sort orders in a table's metadata. */
#pragma once
#include "table/data_file.h"
#include "table/metadata_json.h"

typedef GS_LIST(int32_t) gs_field_ids;

/* A partition spec, and its field that cuts the table's time column into hours or days. */
typedef struct {
    int32_t id;
    const json_t *fields;
    const json_t *time_field; /* NULL if it has none, and then the rest is zero */
    size_t time_index;
    int32_t time_field_id, time_column_id;
    gs_partitioning partitioning;
} gs_partition_spec;

/* Both borrow from `metadata`. */
gs_partition_spec gs_partition_spec_find(const json_t *metadata, int32_t id);
gs_partition_spec gs_partition_spec_default(const json_t *metadata);

/* Whether it is by time and nothing else. Other specs are read, and never written. */
bool gs_partition_spec_is_writable(const gs_partition_spec *spec);

/* The instants in partitions `first` to `last`. */
gs_period gs_partition_spec_period(const gs_partition_spec *spec, int64_t first, int64_t last);

/* The columns of the default sort order, as far as it is plainly ascending with nulls last. */
gs_field_ids gs_sort_order_columns(const json_t *metadata);

/* The default sort order's id if those columns are all of it, or else -1. */
int32_t gs_sort_order_plain_id(const json_t *metadata);

/* Gives a new table, which has its schema, a spec and a sort order. */
gs_status gs_layout_store(json_t *metadata, const gs_schema *schema, const gs_table_layout *layout,
                          gs_error *err);

/* Keeps the spec and the sort order valid when the schema goes from `before` to `after`. */
gs_status gs_layout_follow(json_t *metadata, const gs_schema *before, const gs_schema *after,
                           gs_error *err);

json_t *gs_sort_order_current(const json_t *metadata);
