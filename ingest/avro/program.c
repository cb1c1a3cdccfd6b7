#include "ingest/avro/program.h"

#include "ingest/avro/names.h"

static bool holds_only_records(const gs_avro_step *root)
{
    if (root->operation != GS_AVRO_UNION)
        return root->operation == GS_AVRO_RECORD;
    for (size_t i = 0; i < root->children.count; i++)
        if (root->children.items[i].operation != GS_AVRO_RECORD)
            return false;
    return true;
}

static void merge_origins(gs_column *shared, const gs_column *field)
{
    shared->is_numbered |= field->is_numbered;
    shared->is_union |= field->is_union;
    for (size_t i = 0; i < field->children.count; i++)
        merge_origins(&shared->children.items[i], &field->children.items[i]);
}

/* Points each of a record's steps at the column of its name, adding those that are new. */
static gs_status share_columns(gs_avro_step *record, const gs_columns *fields, gs_columns *columns,
                               gs_error *err)
{
    for (size_t i = 0; i < fields->count; i++) {
        const gs_column *field = &fields->items[i];
        gs_column *shared = columns->items ? gs_columns_find(columns, field->name) : NULL;
        if (!shared)
            shared = gs_columns_add(columns, gs_column_like(field));
        else if (!gs_column_same_type(field, shared))
            return gs_fail(err, GS_BAD_INPUT,
                           "field \"%s\" has different types in the union's records, which must "
                           "share one column; give it one type, or two names",
                           field->name);
        merge_origins(shared, field);
        record->children.items[i].position = (size_t)(shared - columns->items);
    }
    return GS_OK;
}

static gs_status lay_out(gs_avro_step *root, const gs_column *whole, gs_columns *columns,
                         gs_error *err)
{
    if (!holds_only_records(root))
        return gs_fail(err, GS_BAD_INPUT,
                       "the Avro schema must be a record with at least one field, or a union of "
                       "such records");
    if (root->operation == GS_AVRO_RECORD)
        return share_columns(root, &whole->children, columns, err);
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < root->children.count; i++)
        status = share_columns(&root->children.items[i], &whole->children.items[i].children,
                               columns, err);
    return status;
}

gs_status gs_avro_compile(gs_bytes schema, const gs_strings *references, gs_avro_program *program,
                          gs_schema *columns, gs_error *err)
{
    *program = (gs_avro_program){.documents = json_array()};
    *columns = (gs_schema){0};
    gs_status status = GS_OK;
    size_t count = references ? references->count : 0;
    json_t *names = json_object(), *json = NULL;
    for (size_t i = 0; status == GS_OK && i <= count; i++) {
        gs_bytes text = i < count ? gs_bytes_of(references->items[i]) : schema;
        status = gs_avro_names_parse(names, text, &json, err);
        json_array_append_new(program->documents, json);
    }
    gs_column whole = {0};
    if (status == GS_OK)
        status = gs_avro_step_compile(json, names, &program->root, &whole, err);
    if (status == GS_OK)
        status = lay_out(&program->root, &whole, &columns->columns, err);
    gs_column_free(&whole);
    json_decref(names);
    if (status != GS_OK) {
        gs_avro_program_free(program);
        gs_batch_free(columns);
    }
    return status;
}

void gs_avro_program_free(gs_avro_program *program)
{
    gs_avro_step_free(&program->root);
    json_decref(program->documents);
    *program = (gs_avro_program){0};
}
