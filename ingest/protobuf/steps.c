#include "ingest/protobuf/steps.h"

#include "ingest/avro/logical.h"

enum {
    UINT64_DIGITS = 20,
    MAX_VALUE_FIELDS = 3,
};

typedef struct {
    const upb_MessageDef *open_messages[GS_MAX_NESTING + 1];
    size_t open_count, depth, columns;
    gs_error *err;
} compiler;

static const struct {
    gs_protobuf_operation operation;
    gs_type type;
} scalars[] = {
    [kUpb_CType_Bool] = {GS_PROTOBUF_BOOL, {.kind = GS_BOOL}},
    [kUpb_CType_Int32] = {GS_PROTOBUF_32_BITS, {.kind = GS_INT32}},
    [kUpb_CType_Float] = {GS_PROTOBUF_32_BITS, {.kind = GS_FLOAT32}},
    [kUpb_CType_Int64] = {GS_PROTOBUF_64_BITS, {.kind = GS_INT64}},
    [kUpb_CType_Double] = {GS_PROTOBUF_64_BITS, {.kind = GS_FLOAT64}},
    [kUpb_CType_UInt32] = {GS_PROTOBUF_UINT32, {.kind = GS_INT64}},
    [kUpb_CType_UInt64] = {GS_PROTOBUF_UINT64, {.kind = GS_DECIMAL, .length = UINT64_DIGITS}},
    [kUpb_CType_String] = {GS_PROTOBUF_BYTES, {.kind = GS_STRING}},
    [kUpb_CType_Bytes] = {GS_PROTOBUF_BYTES, {.kind = GS_BINARY}},
    [kUpb_CType_Enum] = {GS_PROTOBUF_ENUM, {.kind = GS_STRING}},
};

/* A schema may bring its own copy of these, so their fields are checked too. */
typedef struct {
    const char *name;
    uint8_t fields[MAX_VALUE_FIELDS + 1]; /* each a upb_CType, and then 0 */
    gs_protobuf_operation operation;
    gs_kind kind; /* GS_NULL for that of the first field */
} value_message;

static const value_message value_messages[] = {
    {"google.protobuf.BoolValue", {kUpb_CType_Bool}, GS_PROTOBUF_WRAPPER, GS_NULL},
    {"google.protobuf.Int32Value", {kUpb_CType_Int32}, GS_PROTOBUF_WRAPPER, GS_NULL},
    {"google.protobuf.Int64Value", {kUpb_CType_Int64}, GS_PROTOBUF_WRAPPER, GS_NULL},
    {"google.protobuf.UInt32Value", {kUpb_CType_UInt32}, GS_PROTOBUF_WRAPPER, GS_NULL},
    {"google.protobuf.UInt64Value", {kUpb_CType_UInt64}, GS_PROTOBUF_WRAPPER, GS_NULL},
    {"google.protobuf.FloatValue", {kUpb_CType_Float}, GS_PROTOBUF_WRAPPER, GS_NULL},
    {"google.protobuf.DoubleValue", {kUpb_CType_Double}, GS_PROTOBUF_WRAPPER, GS_NULL},
    {"google.protobuf.StringValue", {kUpb_CType_String}, GS_PROTOBUF_WRAPPER, GS_NULL},
    {"google.protobuf.BytesValue", {kUpb_CType_Bytes}, GS_PROTOBUF_WRAPPER, GS_NULL},
    {"google.protobuf.Timestamp",
     {kUpb_CType_Int64, kUpb_CType_Int32},
     GS_PROTOBUF_TIMESTAMP,
     GS_TIMESTAMP_UTC},
    {"google.type.Date",
     {kUpb_CType_Int32, kUpb_CType_Int32, kUpb_CType_Int32},
     GS_PROTOBUF_DATE,
     GS_DATE},
    {"confluent.type.Decimal",
     {kUpb_CType_Bytes, kUpb_CType_UInt32, kUpb_CType_Int32},
     GS_PROTOBUF_DECIMAL,
     GS_STRING},
};

static bool has_fields(const upb_MessageDef *message, const uint8_t *types)
{
    int count = upb_MessageDef_FieldCount(message);
    for (int i = 0; i < count; i++) {
        const upb_FieldDef *field = upb_MessageDef_Field(message, i);
        if (upb_FieldDef_CType(field) != types[i] || upb_FieldDef_IsRepeated(field))
            return false;
    }
    return types[count] == 0;
}

static const value_message *find_value_message(const upb_MessageDef *message)
{
    for (size_t i = 0; i < GS_COUNT(value_messages); i++)
        if (strcmp(upb_MessageDef_FullName(message), value_messages[i].name) == 0 &&
            has_fields(message, value_messages[i].fields))
            return &value_messages[i];
    return NULL;
}

static bool is_recursive(const compiler *c, const upb_MessageDef *message)
{
    upb_WellKnown kind = upb_MessageDef_WellKnownType(message);
    bool found = kind == kUpb_WellKnown_Struct || kind == kUpb_WellKnown_Value ||
                 kind == kUpb_WellKnown_ListValue;
    for (size_t i = 0; i < c->open_count; i++)
        found |= c->open_messages[i] == message;
    return found;
}

static gs_protobuf_step *add_step(gs_protobuf_step *parent, const upb_FieldDef *field)
{
    gs_protobuf_step *step = gs_list_add(&parent->children);
    *step = (gs_protobuf_step){
        .field = field,
        .layout = upb_FieldDef_MiniTable(field),
        .is_null_if_absent = upb_FieldDef_HasPresence(field) && !upb_FieldDef_HasDefault(field),
        .weight = sizeof(__int128),
    };
    if (!upb_FieldDef_IsRepeated(field) && !upb_FieldDef_IsSubMessage(field)) {
        step->operation = scalars[upb_FieldDef_CType(field)].operation;
        step->fallback = upb_FieldDef_Default(field);
    }
    return step;
}

static gs_column *add_column(gs_columns *columns, const char *name, gs_kind kind)
{
    return gs_columns_add(columns, gs_column_new(name, gs_type_of(kind)));
}

static gs_status compile_fields(compiler *c, const upb_MessageDef *message, gs_protobuf_step *step,
                                gs_columns *columns);

static void compile_value_message(const upb_MessageDef *message, const value_message *value,
                                  const char *name, gs_protobuf_step *step, gs_columns *columns)
{
    step->operation = value->operation;
    for (int i = 0; i < upb_MessageDef_FieldCount(message); i++)
        add_step(step, upb_MessageDef_Field(message, i));
    if (value->operation == GS_PROTOBUF_DECIMAL)
        step->weight += GS_AVRO_MAX_DECIMAL_DIGITS;
    gs_type type = value->kind ? gs_type_of(value->kind) : scalars[value->fields[0]].type;
    gs_columns_add(columns, gs_column_new(name, type));
}

static gs_status compile_message(compiler *c, const upb_MessageDef *message, const char *name,
                                 gs_protobuf_step *step, gs_columns *columns)
{
    const value_message *value = find_value_message(message);
    if (value) {
        compile_value_message(message, value, name, step, columns);
    } else if (is_recursive(c, message)) {
        step->operation = GS_PROTOBUF_JSON;
        add_column(columns, name, GS_STRING);
    } else if (upb_MessageDef_FieldCount(message) == 0) {
        step->operation = GS_PROTOBUF_EMPTY_MESSAGE;
        add_column(columns, name, GS_BOOL);
    } else {
        step->operation = GS_PROTOBUF_MESSAGE;
        return compile_fields(c, message, step, &add_column(columns, name, GS_STRUCT)->children);
    }
    return GS_OK;
}

/* One value of the step's field, which may be repeated. */
static gs_status compile_value(compiler *c, const char *name, gs_protobuf_step *step,
                               gs_columns *columns)
{
    if (upb_FieldDef_IsSubMessage(step->field))
        return compile_message(c, upb_FieldDef_MessageSubDef(step->field), name, step, columns);
    upb_CType type = upb_FieldDef_CType(step->field);
    step->operation = scalars[type].operation;
    gs_columns_add(columns, gs_column_new(name, scalars[type].type));
    return GS_OK;
}

static gs_status compile_map(compiler *c, gs_protobuf_step *step, gs_column *column)
{
    step->operation = GS_PROTOBUF_MAP;
    gs_status status =
        compile_fields(c, upb_FieldDef_MessageSubDef(step->field), step, &column->children);
    if (status == GS_OK)
        column->children.items[0].required = true;
    return status;
}

static gs_status compile_field(compiler *c, gs_protobuf_step *step, gs_columns *columns)
{
    const char *name = upb_FieldDef_Name(step->field);
    if (upb_FieldDef_IsMap(step->field))
        return compile_map(c, step, add_column(columns, name, GS_MAP));
    if (!upb_FieldDef_IsRepeated(step->field))
        return compile_value(c, name, step, columns);
    step->operation = GS_PROTOBUF_REPEATED;
    c->columns++;
    c->depth++;
    gs_status status = compile_value(c, "element", add_step(step, step->field),
                                     &add_column(columns, name, GS_ARRAY)->children);
    c->depth--;
    return status;
}

static gs_status compile_fields(compiler *c, const upb_MessageDef *message, gs_protobuf_step *step,
                                gs_columns *columns)
{
    c->columns += (size_t)upb_MessageDef_FieldCount(message);
    if (c->columns > GS_MAX_COLUMNS)
        return gs_fail(c->err, GS_BAD_INPUT, "the message has over %d fields, nested ones included",
                       GS_MAX_COLUMNS);
    if (++c->depth >= GS_MAX_NESTING)
        return gs_fail(c->err, GS_BAD_INPUT, "the message is nested %d deep or more",
                       GS_MAX_NESTING);
    c->open_messages[c->open_count++] = message;
    gs_status status = GS_OK;
    for (int i = 0; status == GS_OK && i < upb_MessageDef_FieldCount(message); i++) {
        gs_protobuf_step *child = add_step(step, upb_MessageDef_Field(message, i));
        status = compile_field(c, child, columns);
        step->weight += child->weight;
    }
    c->open_count--;
    c->depth--;
    return status;
}

gs_status gs_protobuf_steps_compile(const upb_MessageDef *message, gs_protobuf_step *root,
                                    gs_schema *columns, gs_error *err)
{
    *root = (gs_protobuf_step){.operation = GS_PROTOBUF_MESSAGE};
    *columns = (gs_schema){0};
    if (upb_MessageDef_FieldCount(message) == 0)
        return gs_fail(err, GS_BAD_INPUT, "the message %s has no fields",
                       upb_MessageDef_FullName(message));
    return compile_fields(&(compiler){.err = err}, message, root, &columns->columns);
}

void gs_protobuf_step_free(gs_protobuf_step *step)
{
    for (size_t i = 0; i < step->children.count; i++)
        gs_protobuf_step_free(&step->children.items[i]);
    free(step->children.items);
}
