#include "table/layout.h"

enum {
    FIRST_PARTITION_FIELD_ID = 1000
};

static const json_t *spec_fields(const json_t *metadata, int64_t id)
{
    const json_t *specs = json_object_get(metadata, "partition-specs");
    return json_object_get(gs_json_find(specs, "spec-id", id), "fields");
}

/* `time_column_id` is 0 for any column. */
static gs_partition_spec find_spec(const json_t *metadata, int32_t id, int32_t time_column_id)
{
    gs_partition_spec spec = {.id = id, .fields = spec_fields(metadata, id)};
    for (size_t i = 0; i < json_array_size(spec.fields) && !spec.time_field; i++) {
        const json_t *field = json_array_get(spec.fields, i);
        int32_t source = (int32_t)gs_json_int(field, "source-id");
        for (gs_partitioning by = GS_BY_HOUR; by <= GS_BY_DAY; by++) {
            if (strcmp(gs_json_text(field, "transform"), gs_partitioning_name(by)) == 0 &&
                (time_column_id == 0 || time_column_id == source)) {
                spec.time_field = field;
                spec.time_index = i;
                spec.time_field_id = (int32_t)gs_json_int(field, "field-id");
                spec.time_column_id = source;
                spec.partitioning = by;
            }
        }
    }
    return spec;
}

gs_partition_spec gs_partition_spec_default(const json_t *metadata)
{
    return find_spec(metadata, (int32_t)gs_json_int(metadata, "default-spec-id"), 0);
}

gs_partition_spec gs_partition_spec_find(const json_t *metadata, int32_t id)
{
    return find_spec(metadata, id, gs_partition_spec_default(metadata).time_column_id);
}

bool gs_partition_spec_is_writable(const gs_partition_spec *spec)
{
    return spec->time_field && json_array_size(spec->fields) == 1;
}

gs_period gs_partition_spec_period(const gs_partition_spec *spec, int64_t first, int64_t last)
{
    int64_t unit_us = gs_partitioning_unit_us(spec->partitioning);
    gs_period period;
    if (__builtin_mul_overflow(first, unit_us, &period.from_us) ||
        __builtin_mul_overflow(last + 1, unit_us, &period.until_us))
        return GS_ALL_TIME;
    return period;
}

json_t *gs_sort_order_current(const json_t *metadata)
{
    return gs_json_find(json_object_get(metadata, "sort-orders"), "order-id",
                        gs_json_int(metadata, "default-sort-order-id"));
}

static json_t *sort_field(int64_t column_id)
{
    return json_pack("{s:s, s:I, s:s, s:s}", "transform", "identity", "source-id",
                     (json_int_t)column_id, "direction", "asc", "null-order", "nulls-last");
}

gs_field_ids gs_sort_order_columns(const json_t *metadata)
{
    const json_t *fields = json_object_get(gs_sort_order_current(metadata), "fields");
    gs_field_ids ids = {0};
    for (size_t i = 0; i < json_array_size(fields) && ids.count == i; i++) {
        int64_t id = gs_json_int(json_array_get(fields, i), "source-id");
        json_t *plain = sort_field(id);
        if (json_equal(plain, json_array_get(fields, i)))
            *gs_list_add(&ids) = (int32_t)id;
        json_decref(plain);
    }
    return ids;
}

int32_t gs_sort_order_plain_id(const json_t *metadata)
{
    gs_field_ids ids = gs_sort_order_columns(metadata);
    free(ids.items);
    bool plain =
        ids.count == json_array_size(json_object_get(gs_sort_order_current(metadata), "fields"));
    return plain ? (int32_t)gs_json_int(metadata, "default-sort-order-id") : -1;
}

static void set_sort_order(json_t *metadata, json_t *fields)
{
    json_t *orders = gs_metadata_edit_array(metadata, "sort-orders");
    /* Id 0 is kept for the order that has no fields. */
    int64_t id = json_array_size(fields) > 0 ? gs_metadata_next_id(orders, "order-id", 1) : 0;
    if (!gs_json_find(orders, "order-id", id))
        json_array_append_new(
            orders, json_pack("{s:I, s:O}", "order-id", (json_int_t)id, "fields", fields));
    gs_json_set_int(metadata, "default-sort-order-id", id);
}

/* Java refuses a table in which a partition field and a column share a name. */
static void avoid_name_clash(json_t *field, const gs_schema *schema)
{
    while (gs_batch_find(schema, gs_json_text(field, "name")))
        json_object_set_new(field, "name", json_sprintf("%s_", gs_json_text(field, "name")));
}

static gs_status store_sort_order(json_t *metadata, const gs_schema *schema,
                                  const gs_strings *names, gs_error *err)
{
    json_t *fields = json_array();
    gs_status status = GS_OK;
    for (size_t i = 0; names && i < names->count && status == GS_OK; i++) {
        const gs_column *column = gs_batch_find(schema, names->items[i]);
        if (column && !gs_type_is_nested(column->type))
            json_array_append_new(fields, sort_field(column->field_id));
        else
            status = gs_fail(err, GS_BAD_CONFIG, "cannot sort by \"%s\": %s", names->items[i],
                             column ? "it is nested" : "there is no such column");
    }
    set_sort_order(metadata, fields);
    json_decref(fields);
    return status;
}

gs_status gs_layout_store(json_t *metadata, const gs_schema *schema, const gs_table_layout *layout,
                          gs_error *err)
{
    const gs_column *time = gs_batch_find(schema, layout->time_column);
    if (!time || (time->type.kind != GS_TIMESTAMP_UTC && time->type.kind != GS_TIMESTAMP))
        return gs_fail(err, GS_BAD_CONFIG, "there is no timestamp \"%s\" to partition by",
                       layout->time_column);
    const char *transform = gs_partitioning_name(layout->partitioning);
    json_t *field =
        json_pack("{s:s++, s:s, s:i, s:i}", "name", time->name, "_", transform, "transform",
                  transform, "source-id", time->field_id, "field-id", FIRST_PARTITION_FIELD_ID);
    avoid_name_clash(field, schema);
    json_object_set_new(metadata, "partition-specs",
                        json_pack("[{s:i, s:[o]}]", "spec-id", 0, "fields", field));
    gs_json_set_int(metadata, "default-spec-id", 0);
    gs_json_set_int(metadata, "last-partition-id", FIRST_PARTITION_FIELD_ID);
    return store_sort_order(metadata, schema, layout->parquet.sorted_by, err);
}

static gs_status follow_specs(json_t *metadata, const gs_schema *before, const gs_schema *after,
                              gs_error *err)
{
    json_t *specs = json_deep_copy(json_object_get(metadata, "partition-specs"));
    json_object_set_new(metadata, "partition-specs", specs);
    for (size_t i = 0; i < json_array_size(specs); i++) {
        const json_t *fields = json_object_get(json_array_get(specs, i), "fields");
        for (size_t j = 0; j < json_array_size(fields); j++) {
            json_t *field = json_array_get(fields, j);
            int32_t id = (int32_t)gs_json_int(field, "source-id");
            const gs_column *source = gs_columns_find_id(&before->columns, id);
            if (source && !gs_columns_find_id(&after->columns, id))
                return gs_fail(err, GS_BAD_INPUT,
                               "cannot drop column \"%s\": the table is partitioned by it",
                               source->name);
            if (strcmp(gs_json_text(field, "transform"), "identity") != 0)
                avoid_name_clash(field, after);
        }
    }
    return GS_OK;
}

/* A column that comes back under a new id keeps its place. The order ends at one that is gone. */
static void follow_sort_order(json_t *metadata, const gs_schema *before, const gs_schema *after)
{
    json_t *old = json_object_get(gs_sort_order_current(metadata), "fields"),
           *fields = json_array();
    for (size_t i = 0; i < json_array_size(old); i++) {
        int32_t id = (int32_t)gs_json_int(json_array_get(old, i), "source-id");
        const gs_column *source = gs_columns_find_id(&before->columns, id);
        if (source && !gs_columns_find_id(&after->columns, id)) {
            const gs_column *heir = gs_batch_find(after, source->name);
            if (!heir || gs_type_is_nested(heir->type))
                break;
            id = heir->field_id;
        }
        json_t *field = json_copy(json_array_get(old, i));
        gs_json_set_int(field, "source-id", id);
        json_array_append_new(fields, field);
    }
    if (!json_equal(fields, old))
        set_sort_order(metadata, fields);
    json_decref(fields);
}

gs_status gs_layout_follow(json_t *metadata, const gs_schema *before, const gs_schema *after,
                           gs_error *err)
{
    follow_sort_order(metadata, before, after);
    return follow_specs(metadata, before, after, err);
}
