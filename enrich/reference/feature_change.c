#include "enrich/reference/feature_change.h"

#include "core/cast.h"

gs_batch gs_feature_changes_new(void)
{
    gs_batch changes = {0};
    gs_batch_add(&changes, "entry", GS_INT64);
    gs_batch_add(&changes, "affects_from", GS_TIMESTAMP_UTC);
    gs_batch_add(&changes, "layer", GS_STRING);
    gs_batch_add(&changes, "pushed", GS_BOOL);
    gs_batch_add(&changes, "id", GS_STRING);
    gs_batch_add(&changes, "valid_from", GS_TIMESTAMP_UTC);
    gs_batch_add(&changes, "shape", GS_BINARY);
    gs_batch_add(&changes, "properties", GS_STRING);
    return changes;
}

void gs_feature_changes_add(gs_batch *changes, gs_feature_change change)
{
    gs_column *columns = changes->columns.items;
    gs_column_add_int64(&columns[GS_CHANGES_ENTRY], change.entry);
    gs_column_add_int64(&columns[GS_CHANGES_AFFECTS_FROM], change.affects_from_us);
    gs_column_add_bytes(&columns[GS_CHANGES_LAYER], change.layer);
    gs_column_add_value(&columns[GS_CHANGES_PUSHED], &change.pushed, 1);
    gs_column_add_bytes(&columns[GS_CHANGES_ID], change.id);
    gs_column_add_int64(&columns[GS_CHANGES_VALID_FROM], change.valid_from_us);
    gs_column_add_bytes(&columns[GS_CHANGES_SHAPE], change.shape);
    gs_column_add_bytes(&columns[GS_CHANGES_PROPERTIES], change.properties);
    changes->rows++;
}

gs_feature_change gs_feature_changes_at(const gs_batch *changes, size_t row)
{
    const gs_column *columns = changes->columns.items;
    return (gs_feature_change){
        .entry = gs_column_values(&columns[GS_CHANGES_ENTRY], int64_t)[row],
        .affects_from_us = gs_column_values(&columns[GS_CHANGES_AFFECTS_FROM], int64_t)[row],
        .layer = gs_column_bytes(&columns[GS_CHANGES_LAYER], row),
        .pushed = columns[GS_CHANGES_PUSHED].values.data[row] != 0,
        .id = gs_column_bytes(&columns[GS_CHANGES_ID], row),
        .valid_from_us = gs_column_values(&columns[GS_CHANGES_VALID_FROM], int64_t)[row],
        .shape = gs_column_bytes(&columns[GS_CHANGES_SHAPE], row),
        .properties = gs_column_bytes(&columns[GS_CHANGES_PROPERTIES], row),
    };
}

gs_row_list gs_feature_changes_of(const gs_batch *changes, const gs_reference_dataset *dataset,
                                  int64_t since)
{
    gs_row_list rows = {0};
    for (uint32_t row = 0; row < changes->rows; row++) {
        gs_feature_change change = gs_feature_changes_at(changes, row);
        if (change.entry > since && gs_bytes_equal(change.layer, gs_bytes_of(dataset->name)) &&
            (change.pushed || change.entry > dataset->baseline_version))
            *gs_list_add(&rows) = row;
    }
    return rows;
}

/* ---- Giving values a layer's types ---- */

static gs_column column_of_text(gs_bytes text)
{
    gs_column column = gs_column_new("", gs_type_of(GS_STRING));
    gs_column_add_bytes(&column, text);
    return column;
}

static gs_column column_of_json(const json_t *value)
{
    gs_column column;
    if (json_is_integer(value)) {
        column = gs_column_new("", gs_type_of(GS_INT64));
        gs_column_add_int64(&column, json_integer_value(value));
    } else if (json_is_real(value)) {
        column = gs_column_new("", gs_type_of(GS_FLOAT64));
        gs_column_add_double(&column, json_real_value(value));
    } else if (json_is_boolean(value)) {
        column = gs_column_new("", gs_type_of(GS_BOOL));
        gs_column_add_value(&column, &(bool){json_is_true(value)}, 1);
    } else if (json_is_string(value)) {
        column = column_of_text(gs_bytes_of(json_string_value(value)));
    } else {
        char *text = json_dumps(value, JSON_COMPACT);
        column = column_of_text(gs_bytes_of(text));
        free(text);
    }
    return column;
}

bool gs_column_add_json(gs_column *column, const json_t *value)
{
    if (!value || json_is_null(value)) {
        gs_column_add_nulls(column, 1);
        return true;
    }
    gs_column given = column_of_json(value);
    bool fits = gs_cast_append(column, &given, NULL) == 0;
    gs_column_free(&given);
    return fits;
}

static void add_feature(gs_batch *features, gs_feature_change change)
{
    gs_column *columns = features->columns.items;
    gs_column id = column_of_text(change.id);
    gs_cast_append(&columns[GS_ID_COLUMN], &id, NULL);
    gs_column_free(&id);
    gs_column_add_int64(&columns[GS_VALID_FROM_COLUMN], change.valid_from_us);
    gs_column_add_bytes(&columns[GS_SHAPE_COLUMN], change.shape);
    if (change.shape.size == 0)
        gs_column_set_null(&columns[GS_SHAPE_COLUMN], features->rows);

    const char *name;
    json_t *value;
    json_t *properties = json_loadb(change.properties.data, change.properties.size, 0, NULL);
    json_object_foreach(properties, name, value)
    {
        gs_column *attribute = gs_batch_find(features, name);
        if (attribute && attribute->rows == features->rows)
            gs_column_add_json(attribute, value);
    }
    json_decref(properties);
    features->rows++;
    for (size_t i = GS_FIRST_ATTRIBUTE_COLUMN; i < features->columns.count; i++)
        if (columns[i].rows < features->rows)
            gs_column_add_nulls(&columns[i], 1);
}

void gs_feature_changes_to_features(const gs_batch *changes, const uint32_t *rows, size_t count,
                                    gs_batch *features)
{
    for (size_t i = 0; i < count; i++)
        add_feature(features, gs_feature_changes_at(changes, rows[i]));
}

size_t gs_features_conform(gs_batch *features, const gs_schema *schema)
{
    size_t misfits = 0;
    gs_batch conformed = gs_batch_like(schema);
    conformed.rows = features->rows;
    for (size_t i = 0; i < conformed.columns.count; i++) {
        gs_column *column = &conformed.columns.items[i];
        gs_column *given = gs_batch_find(features, column->name);
        if (!given) {
            gs_column_add_nulls(column, features->rows);
        } else if (gs_type_equal(given->type, column->type) && !gs_type_is_nested(given->type)) {
            gs_column_rename(given, column->name);
            gs_column_free(column);
            *column = gs_columns_remove(&features->columns, given);
        } else {
            misfits += gs_cast_append(column, given, NULL);
        }
    }
    gs_batch_free(features);
    *features = conformed;
    return misfits;
}
