#include "ingest/avro/steps.h"

#include "core/json.h"
#include "ingest/avro/logical.h"
#include "ingest/avro/names.h"

enum {
    MAX_COLUMN_DECIMAL_DIGITS = 38,
    MAX_FIXED_COLUMN_BYTES = 1024, /* a null takes this much too, so longer ones are binary */
    MAX_SYMBOLS = 1 << 20,
};

typedef struct {
    const json_t *names;
    const char *open_records[GS_MAX_NESTING + 2];
    size_t open_count, depth, columns, symbols;
    gs_buffer path; /* of the field at hand; a failure leaves it there */
    gs_error *err;
} compiler;

/* Types that their Avro name describes in full. Logical ones come first. */
static const struct {
    const char *type, *logical_type;
    gs_avro_operation operation;
    gs_kind kind;
    int64_t factor;
} simple_types[] = {
    {"int", "date", GS_AVRO_INT, GS_DATE, 0},
    {"int", "time-millis", GS_AVRO_TIME, GS_TIME, 1000},
    {"long", "time-micros", GS_AVRO_TIME, GS_TIME, 1},
    {"long", "timestamp-millis", GS_AVRO_TIME, GS_TIMESTAMP_UTC, 1000},
    {"long", "timestamp-micros", GS_AVRO_LONG, GS_TIMESTAMP_UTC, 0},
    {"long", "local-timestamp-millis", GS_AVRO_TIME, GS_TIMESTAMP, 1000},
    {"long", "local-timestamp-micros", GS_AVRO_LONG, GS_TIMESTAMP, 0},
    {"string", "uuid", GS_AVRO_UUID_TEXT, GS_UUID, 0},
    {"bytes", "big-decimal", GS_AVRO_BIG_DECIMAL, GS_STRING, 0},
    {"null", NULL, GS_AVRO_NULL, GS_NULL, 0},
    {"boolean", NULL, GS_AVRO_BOOLEAN, GS_BOOL, 0},
    {"int", NULL, GS_AVRO_INT, GS_INT32, 0},
    {"long", NULL, GS_AVRO_LONG, GS_INT64, 0}, /* nanoseconds too, which no timestamp can hold */
    {"float", NULL, GS_AVRO_FLOAT, GS_FLOAT32, 0},
    {"double", NULL, GS_AVRO_DOUBLE, GS_FLOAT64, 0},
    {"string", NULL, GS_AVRO_STRING, GS_STRING, 0},
    {"bytes", NULL, GS_AVRO_BYTES, GS_BINARY, 0},
};

static const gs_avro_step blank_step = {.null_branch = -1, .size = -1, .weight = sizeof(int64_t)};

#define refuse(c, ...) gs_fail((c)->err, GS_BAD_INPUT, __VA_ARGS__)

static const char *type_of(const json_t *schema)
{
    return json_is_string(schema) ? json_string_value(schema) : gs_json_text(schema, "type");
}

static bool is(const json_t *schema, const char *type)
{
    return strcmp(type_of(schema), type) == 0;
}

static bool is_logical(const json_t *schema, const char *logical_type)
{
    return strcmp(gs_json_text(schema, "logicalType"), logical_type) == 0;
}

static bool is_record(const json_t *schema)
{
    return is(schema, "record") || is(schema, "error");
}

static bool is_named(const json_t *schema)
{
    return is_record(schema) || is(schema, "enum") || is(schema, "fixed");
}

/* An attribute from 0 to `most`, or else -1. */
static int32_t count_of(const json_t *schema, const char *key, int32_t most)
{
    const json_t *value = json_object_get(schema, key);
    double number = json_is_number(value) ? json_number_value(value) : -1;
    return number >= 0 && number <= most && number == (int32_t)number ? (int32_t)number : -1;
}

/* The definition, if `schema` only names one. */
static const json_t *resolve(const compiler *c, const json_t *schema)
{
    for (size_t i = 0; i < GS_COUNT(simple_types); i++)
        if (is(schema, simple_types[i].type))
            return schema;
    if (json_is_object(schema) && (is_named(schema) || is(schema, "array") || is(schema, "map")))
        return schema;
    const char *within = c->open_count ? c->open_records[c->open_count - 1] : "";
    const json_t *definition = gs_avro_names_find(c->names, type_of(schema), within);
    return definition ? definition : schema;
}

static void set_type(gs_column *column, gs_type type)
{
    gs_column typed = gs_column_new(column->name, type);
    gs_column_free(column);
    *column = typed;
}

static void become(gs_avro_step *step, gs_avro_operation operation, gs_column *column, gs_kind kind)
{
    step->operation = operation;
    set_type(column, gs_type_of(kind));
}

static gs_status compile(compiler *c, const json_t *schema, gs_avro_step *step, gs_column *column);

/* Avro tells names apart by case and columns do not, so a later field of the same name gets a
 * number. */
static gs_column *add_column(gs_columns *columns, const char *name)
{
    char *unique = gs_strdup(name);
    for (size_t number = columns->count + 1; gs_columns_find(columns, unique); number++) {
        free(unique);
        unique = gs_format("%s_%zu", name, number);
    }
    gs_column *column = gs_columns_add(columns, gs_column_new(unique, gs_type_of(GS_NULL)));
    free(unique);
    return column;
}

static gs_status compile_child(compiler *c, const json_t *schema, const char *name,
                               gs_avro_step *parent_step, gs_column *parent)
{
    if (!*name || strlen(name) > GS_AVRO_MAX_NAME_BYTES)
        return refuse(c, "a field has no name, or one of over %d bytes", GS_AVRO_MAX_NAME_BYTES);
    size_t path_size = c->path.size;
    gs_buffer_printf(&c->path, "%s%.60s", path_size ? "." : "", name);
    if (++c->columns > GS_MAX_COLUMNS)
        return refuse(c, "the schema has over %d fields, nested ones included", GS_MAX_COLUMNS);
    if (++c->depth > GS_MAX_NESTING)
        return refuse(c, "the schema is nested over %d deep", GS_MAX_NESTING);

    gs_avro_step *step = gs_list_add(&parent_step->children);
    *step = blank_step;
    step->position = parent->children.count;
    gs_column *column = add_column(&parent->children, name);
    gs_status status = compile(c, schema, step, column);
    if (status != GS_OK)
        return status;
    /* A table can wait for a column's type, but not for a member's. */
    if (column->type.kind == GS_NULL && c->depth > 1)
        set_type(column, gs_type_of(GS_STRING));
    column->is_numbered = strcmp(column->name, name) != 0;
    step->weight += gs_type_width(column->type);
    if (parent->type.kind == GS_STRUCT)
        parent_step->weight += step->weight;
    c->depth--;
    c->path.size = path_size;
    return GS_OK;
}

static gs_status compile_record(compiler *c, const json_t *schema, gs_avro_step *step,
                                gs_column *column)
{
    const char *name = gs_json_text(schema, "name");
    const json_t *fields = json_object_get(schema, "fields");
    if (!json_is_array(fields))
        return refuse(c, "the record \"%s\" has no list of \"fields\"", name);
    for (size_t i = 0; i < c->open_count; i++)
        if (strcmp(c->open_records[i], name) == 0)
            return refuse(c,
                          "the record \"%s\" contains itself, which no table can store; "
                          "give it a fixed depth",
                          name);
    if (json_array_size(fields) == 0) {
        become(step, GS_AVRO_EMPTY_RECORD, column, GS_BOOL);
        return GS_OK;
    }
    become(step, GS_AVRO_RECORD, column, GS_STRUCT);
    c->open_records[c->open_count++] = name;
    gs_status status = GS_OK;
    for (size_t i = 0; status == GS_OK && i < json_array_size(fields); i++) {
        const json_t *field = json_array_get(fields, i);
        status = compile_child(c, json_object_get(field, "type"), gs_json_text(field, "name"), step,
                               column);
    }
    c->open_count--;
    return status;
}

static gs_status compile_map(compiler *c, const json_t *schema, gs_avro_step *step,
                             gs_column *column)
{
    become(step, GS_AVRO_ITEMS, column, GS_MAP);
    json_t *string = json_string("string");
    gs_status status = compile_child(c, string, "key", step, column);
    json_decref(string);
    if (status != GS_OK)
        return status;
    column->children.items[0].required = true;
    return compile_child(c, json_object_get(schema, "values"), "value", step, column);
}

static gs_status compile_enum(compiler *c, const json_t *schema, gs_avro_step *step,
                              gs_column *column)
{
    const json_t *symbols = json_object_get(schema, "symbols");
    step->symbol_count = json_array_size(symbols);
    c->symbols += step->symbol_count;
    if (!json_is_array(symbols) || c->symbols > MAX_SYMBOLS)
        return refuse(c, "an enum has no list of \"symbols\", or the enums have over %d in all",
                      MAX_SYMBOLS);
    become(step, GS_AVRO_ENUM, column, GS_STRING);
    step->symbols = gs_alloc(step->symbol_count, sizeof *step->symbols);
    for (size_t i = 0; i < step->symbol_count; i++) {
        const json_t *symbol = json_array_get(symbols, i);
        step->symbols[i] = gs_json_bytes(symbol);
        if (!json_is_string(symbol) || step->symbols[i].size > GS_AVRO_MAX_NAME_BYTES)
            return refuse(c, "an enum's symbol is no string, or is over %d bytes",
                          GS_AVRO_MAX_NAME_BYTES);
        step->weight = GS_MAX(step->weight, step->symbols[i].size);
    }
    return GS_OK;
}

/* False for anything but a valid decimal: Avro asks that an invalid logical type be ignored. */
static bool compile_decimal(const json_t *schema, gs_avro_step *step, gs_column *column)
{
    int32_t digits = count_of(schema, "precision", GS_AVRO_MAX_DECIMAL_DIGITS);
    step->scale = json_object_get(schema, "scale") ? count_of(schema, "scale", digits) : 0;
    if (!is_logical(schema, "decimal") || digits < 1 || step->scale < 0)
        return false;
    step->operation = GS_AVRO_DECIMAL;
    step->weight += (size_t)step->scale;
    set_type(column, digits <= MAX_COLUMN_DECIMAL_DIGITS
                         ? (gs_type){GS_DECIMAL, digits, step->scale}
                         : gs_type_of(GS_STRING));
    return true;
}

static gs_status compile_fixed(compiler *c, const json_t *schema, gs_avro_step *step,
                               gs_column *column)
{
    int32_t size = count_of(schema, "size", GS_MAX_RECORD_BYTES);
    if (size < 0)
        return refuse(c, "a fixed needs a \"size\" from 0 to %d", GS_MAX_RECORD_BYTES);
    step->size = size;
    if (compile_decimal(schema, step, column))
        return GS_OK;
    if (size == 12 && is_logical(schema, "duration")) {
        static const char *const parts[] = {"months", "days", "milliseconds"};
        become(step, GS_AVRO_DURATION, column, GS_STRUCT);
        for (size_t i = 0; i < GS_COUNT(parts); i++)
            gs_columns_add(&column->children, gs_column_new(parts[i], gs_type_of(GS_INT64)));
        step->weight += GS_COUNT(parts) * sizeof(int64_t);
    } else if (size == 16 && is_logical(schema, "uuid")) {
        become(step, GS_AVRO_FIXED, column, GS_UUID);
    } else if (size == 0 || size > MAX_FIXED_COLUMN_BYTES) {
        become(step, GS_AVRO_BYTES, column, GS_BINARY);
    } else {
        step->operation = GS_AVRO_FIXED;
        set_type(column, (gs_type){GS_FIXED, size, 0});
    }
    return GS_OK;
}

/* Turns a union's struct into a plain number, if one kind holds all its branches exactly. */
static void merge_numbers(gs_avro_step *step, gs_column *column)
{
    bool fit_long = true, fit_double = true;
    for (size_t i = 0; i < column->children.count; i++) {
        gs_kind kind = column->children.items[i].type.kind;
        fit_long &= kind == GS_INT32 || kind == GS_INT64;
        fit_double &= kind == GS_INT32 || kind == GS_FLOAT32 || kind == GS_FLOAT64;
    }
    if (fit_long || fit_double)
        become(step, GS_AVRO_NUMBER_UNION, column, fit_long ? GS_INT64 : GS_FLOAT64);
}

/* By type and not by place, so that a member keeps its meaning when the union gains a branch. */
static const char *branch_name(const json_t *branch)
{
    const char *name = is_named(branch) ? gs_json_text(branch, "name") : type_of(branch);
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

static gs_status compile_union(compiler *c, const json_t *branches, gs_avro_step *step,
                               gs_column *column)
{
    size_t count = json_array_size(branches);
    for (size_t i = 0; i < count; i++) {
        const json_t *branch = json_array_get(branches, i);
        if (json_is_array(branch) || (is(branch, "null") && step->null_branch >= 0))
            return refuse(c, "a union may hold neither another union nor null twice");
        if (is(branch, "null"))
            step->null_branch = (int64_t)i;
    }
    if (count == 0)
        return refuse(c, "a union has no branches");
    step->branch_count = count;
    if (count == 1 || (count == 2 && step->null_branch >= 0))
        return compile(c, json_array_get(branches, count == 2 && step->null_branch == 0), step,
                       column);
    become(step, GS_AVRO_UNION, column, GS_STRUCT);
    column->is_union = true;
    for (size_t i = 0; i < count; i++) {
        if ((int64_t)i == step->null_branch)
            continue;
        const json_t *branch = resolve(c, json_array_get(branches, i));
        gs_status status = compile_child(c, branch, branch_name(branch), step, column);
        if (status != GS_OK)
            return status;
    }
    merge_numbers(step, column);
    return GS_OK;
}

static gs_status compile_simple(compiler *c, const json_t *schema, gs_avro_step *step,
                                gs_column *column)
{
    if (is(schema, "bytes") && compile_decimal(schema, step, column))
        return GS_OK;
    for (size_t i = 0; i < GS_COUNT(simple_types); i++) {
        const char *logical_type = simple_types[i].logical_type;
        if (is(schema, simple_types[i].type) &&
            (!logical_type || is_logical(schema, logical_type))) {
            become(step, simple_types[i].operation, column, simple_types[i].kind);
            step->factor = simple_types[i].factor;
            if (step->operation == GS_AVRO_BIG_DECIMAL)
                step->weight += GS_AVRO_MAX_DECIMAL_DIGITS;
            return GS_OK;
        }
    }
    if (!*type_of(schema))
        return refuse(c, "it has no valid \"type\"");
    return refuse(c, "the type \"%s\" is not defined", type_of(schema));
}

static gs_status compile(compiler *c, const json_t *schema, gs_avro_step *step, gs_column *column)
{
    if (json_is_array(schema))
        return compile_union(c, schema, step, column);
    schema = resolve(c, schema);
    if (!json_is_object(schema))
        return compile_simple(c, schema, step, column);
    if (is_record(schema))
        return compile_record(c, schema, step, column);
    if (is(schema, "enum"))
        return compile_enum(c, schema, step, column);
    if (is(schema, "fixed"))
        return compile_fixed(c, schema, step, column);
    if (is(schema, "map"))
        return compile_map(c, schema, step, column);
    if (!is(schema, "array"))
        return compile_simple(c, schema, step, column);
    become(step, GS_AVRO_ITEMS, column, GS_ARRAY);
    return compile_child(c, json_object_get(schema, "items"), "element", step, column);
}

gs_status gs_avro_step_compile(const json_t *schema, const json_t *names, gs_avro_step *step,
                               gs_column *column, gs_error *err)
{
    compiler c = {.names = names, .err = err};
    *step = blank_step;
    *column = gs_column_new("", gs_type_of(GS_NULL));
    gs_status status = compile(&c, schema, step, column);
    if (status != GS_OK && c.path.size > 0)
        gs_error_prefix(err, "field \"%.400s\"", gs_buffer_text(&c.path));
    gs_buffer_free(&c.path);
    return status;
}

void gs_avro_step_free(gs_avro_step *step)
{
    for (size_t i = 0; i < step->children.count; i++)
        gs_avro_step_free(&step->children.items[i]);
    free(step->children.items);
    free(step->symbols);
}
