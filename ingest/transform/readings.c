#include "ingest/transform/readings.h"

#include "core/cast.h"
#include "core/json.h"
#include "core/number.h"
#include "core/text.h"
#include "core/timestamp.h"
#include "core/type_inference.h"
#include "io/duckdb/quoting.h"

typedef enum {
    FORM_DECLARED, /* the column has a type of its own */
    FORM_NULL,
    FORM_NO_NUMBER,
    FORM_TEXT,
    FORM_DIGITS,      /* such as 007 */
    FORM_QUOTED_REAL, /* such as "1.10" in JSON */
    FORM_TIME,
    FORM_JSON,
    FORM_BOOL,
    FORM_INTEGER,
    FORM_REAL,
} value_form;

enum {
    MOST_READINGS = 6,
    MOST_CHOICES = 256,
};

/* SQL for each form's readings, the likeliest first. "@" stands for the column, "$" for the
 * structure of its JSON, and "+" for that with the members that the objects lack. DuckDB cannot
 * choose among a function's overloads for a bare NULL. */
static const char *const readings_of[][MOST_READINGS + 1] = {
    [FORM_DECLARED] = {"@"},
    [FORM_NULL] = {"NULL", "NULL::BIGINT", "NULL::VARCHAR", "NULL::TIMESTAMPTZ",
                   "from_json(nullif(@, @), +)", "NULL::JSON[]"},
    [FORM_NO_NUMBER] = {"@", "NULL::BIGINT"},
    [FORM_TEXT] = {"@"},
    [FORM_DIGITS] = {"@", "@::BIGINT"},
    [FORM_QUOTED_REAL] = {"@", "@::DOUBLE"},
    [FORM_TIME] = {"@", "@::TIMESTAMPTZ"},
    [FORM_JSON] = {"from_json(@, $)", "from_json(@, +)", "@::JSON"},
    [FORM_BOOL] = {"@::BOOLEAN", "@"},
    [FORM_INTEGER] = {"@::BIGINT", "@"},
    [FORM_REAL] = {"@::DOUBLE", "@"},
};

typedef struct {
    uint8_t *forms;      /* a value_form for each row, and one for an unknown value */
    gs_batch structures; /* one column of json_structure, if any value may be JSON */
} field_forms;

struct gs_readings {
    const gs_batch *inputs;
    const gs_strings *members;
    field_forms *fields;
};

bool gs_inputs_are_typed(const gs_batch *inputs)
{
    for (size_t i = 0; i < inputs->columns.count; i++)
        if (gs_column_is_untyped(&inputs->columns.items[i]))
            return false;
    return true;
}

/* ---- Forms ---- */

static value_form form_of_text(gs_bytes text)
{
    gs_number number;
    if (gs_json_starts_object_or_array(text))
        return FORM_JSON;
    if (gs_number_scan(text, &number))
        return number.is_integer ? FORM_DIGITS : FORM_TEXT;
    return gs_timestamp_scan(text, &(gs_written_time){0}) ? FORM_TIME : FORM_TEXT;
}

static value_form form_of(gs_bytes text, bool is_quoted)
{
    gs_inferred_type type = gs_infer_type(text);
    if (is_quoted && type & (GS_INFERRED_INTEGER | GS_INFERRED_DOUBLE) &&
        text.data[text.size - 1] == '0' && memchr(text.data, '.', text.size))
        return FORM_QUOTED_REAL;
    switch (type) {
    case GS_INFERRED_NULL:
        return FORM_NULL;
    case GS_INFERRED_NO_NUMBER:
        return FORM_NO_NUMBER;
    case GS_INFERRED_BOOL:
        return FORM_BOOL;
    case GS_INFERRED_INTEGER:
    case GS_INFERRED_LONG:
        return FORM_INTEGER;
    case GS_INFERRED_DOUBLE:
        return FORM_REAL;
    default:
        return form_of_text(text);
    }
}

/* Text that only begins like JSON is plain text. Unsigned numbers would fail to go below zero. */
static void find_structures(gs_evaluator *evaluator, const gs_column *texts, field_forms *field)
{
    gs_column named = *texts;
    named.name = "text";
    gs_status status = gs_evaluator_run(
        evaluator,
        "SELECT CASE WHEN json_valid(text) THEN replace(json_structure(text), '\"UBIGINT\"', "
        "'\"BIGINT\"') END FROM " GS_EVALUATOR_INPUT,
        &(gs_batch){texts->rows, {.items = &named, .count = 1}}, &field->structures,
        &(gs_error){0});
    for (size_t row = 0; row < texts->rows; row++)
        if (field->forms[row] == FORM_JSON &&
            (status != GS_OK || gs_column_is_null(field->structures.columns.items, row)))
            field->forms[row] = FORM_TEXT;
}

static void turn_into_text(gs_column *column)
{
    gs_column texts = gs_column_new(column->name, gs_type_of(GS_STRING));
    texts.guessed = true;
    gs_cast_append(&texts, column, NULL);
    gs_column_free(column);
    *column = texts;
}

static field_forms find_forms(gs_evaluator *evaluator, gs_column *column)
{
    field_forms field = {.forms = gs_alloc(column->rows + 1, 1)};
    if (!gs_column_is_untyped(column))
        return field;
    bool is_quoted = column->is_json_key && column->surveyed & GS_INFERRED_STRING;
    turn_into_text(column);
    for (size_t row = 0; row < column->rows; row++)
        field.forms[row] = gs_column_is_null(column, row)
                               ? FORM_NULL
                               : form_of(gs_column_bytes(column, row), is_quoted);
    field.forms[column->rows] = FORM_NULL;
    if (memchr(field.forms, FORM_JSON, column->rows))
        find_structures(evaluator, column, &field);
    return field;
}

gs_readings *gs_readings_new(gs_evaluator *evaluator, gs_batch *inputs, const gs_strings *members)
{
    gs_readings *readings = gs_alloc(1, sizeof *readings);
    *readings =
        (gs_readings){inputs, members, gs_alloc(inputs->columns.count, sizeof(field_forms))};
    for (size_t i = 0; i < inputs->columns.count; i++)
        readings->fields[i] = find_forms(evaluator, &inputs->columns.items[i]);
    return readings;
}

void gs_readings_free(gs_readings *readings)
{
    for (size_t i = 0; i < readings->inputs->columns.count; i++) {
        free(readings->fields[i].forms);
        gs_batch_free(&readings->fields[i].structures);
    }
    free(readings->fields);
    free(readings);
}

/* A null counts as an empty array. */
static gs_bytes structure_at(const field_forms *field, size_t row)
{
    return field->forms[row] == FORM_JSON ? gs_column_bytes(field->structures.columns.items, row)
                                          : gs_bytes_of("[\"NULL\"]");
}

bool gs_readings_are_same(const gs_readings *readings, size_t row, size_t other)
{
    for (size_t i = 0; i < readings->inputs->columns.count; i++) {
        const field_forms *field = &readings->fields[i];
        if (field->forms[row] != field->forms[other] ||
            (field->forms[row] == FORM_JSON &&
             !gs_bytes_equal(structure_at(field, row), structure_at(field, other))))
            return false;
    }
    return true;
}

bool gs_readings_are_null(const gs_readings *readings, size_t row)
{
    value_form highest = FORM_DECLARED;
    for (size_t i = 0; i < readings->inputs->columns.count; i++)
        highest = GS_MAX(highest, readings->fields[i].forms[row]);
    return highest == FORM_NULL;
}

/* ---- Choices ---- */

static void pad_objects(json_t *structure, const gs_strings *members)
{
    gs_strings keys = {0};
    /* An empty array could have held objects. */
    if (gs_bytes_equal(gs_json_bytes(json_array_get(structure, 0)), gs_bytes_of("NULL")))
        json_array_set_new(structure, 0, json_object());
    for (size_t i = 0; i < json_array_size(structure); i++)
        pad_objects(json_array_get(structure, i), members);
    for (void *at = json_object_iter(structure); at; at = json_object_iter_next(structure, at)) {
        gs_strings_add(&keys, json_object_iter_key(at));
        pad_objects(json_object_iter_value(at), members);
    }
    for (size_t i = 0; json_is_object(structure) && i < members->count; i++) {
        if (!gs_strings_contain_any_case(&keys, members->items[i])) {
            gs_json_set_text(structure, members->items[i], "NULL");
            gs_strings_add(&keys, members->items[i]);
        }
    }
    gs_strings_free(&keys);
}

static void append_padded(gs_buffer *sql, gs_bytes structure, const gs_strings *members)
{
    json_t *padded = gs_json_parse(structure);
    /* The structure of an empty object is just "JSON". */
    if (!padded)
        padded = json_object();
    pad_objects(padded, members);
    gs_buffer text = {0};
    gs_json_append(&text, padded);
    gs_sql_append_string(sql, gs_buffer_bytes(&text));
    gs_buffer_free(&text);
    json_decref(padded);
}

static void append_reading(const gs_readings *readings, size_t field, size_t row,
                           const char *reading, gs_buffer *sql)
{
    const char *name = readings->inputs->columns.items[field].name;
    gs_bytes structure = structure_at(&readings->fields[field], row);
    gs_buffer_printf(sql, ", ");
    for (const char *at = reading; *at; at++) {
        if (*at == '@')
            gs_sql_append_name(sql, name);
        else if (*at == '$')
            gs_sql_append_string(sql, structure);
        else if (*at == '+')
            append_padded(sql, structure, readings->members);
        else
            gs_buffer_append(sql, at, 1);
    }
    gs_buffer_printf(sql, " AS ");
    gs_sql_append_name(sql, name);
}

/* Each field takes a digit of `choice`, and the rest is returned. */
static size_t append_fields(const gs_readings *readings, size_t row, bool of_numbers, size_t choice,
                            gs_buffer *sql)
{
    for (size_t i = 0; i < readings->inputs->columns.count; i++) {
        const field_forms *field = &readings->fields[i];
        if ((field->forms[row] >= FORM_INTEGER) != of_numbers)
            continue;
        const char *const *possible = readings_of[field->forms[row]];
        size_t count = 1;
        while (possible[count])
            count++;
        append_reading(readings, i, row, possible[choice % count], sql);
        choice /= count;
    }
    return choice;
}

bool gs_readings_append_query(const gs_readings *readings, size_t row, size_t choice,
                              gs_buffer *sql)
{
    gs_buffer_printf(sql, "SELECT NULL AS \"#\"");
    /* Numbers are the last to be read as text, so that 007 < 10 compares numbers. */
    size_t rest = append_fields(readings, row, false, choice, sql);
    rest = append_fields(readings, row, true, rest, sql);
    gs_buffer_printf(sql, " FROM " GS_EVALUATOR_INPUT);
    return rest == 0 && choice < MOST_CHOICES;
}
