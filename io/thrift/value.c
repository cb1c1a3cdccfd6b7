#include "io/thrift/thrift.h"

gs_thrift *gs_thrift_new(gs_thrift_type type)
{
    gs_thrift *value = gs_alloc(1, sizeof *value);
    value->type = type;
    return value;
}

gs_thrift *gs_thrift_new_list(gs_thrift_type item_type)
{
    gs_thrift *list = gs_thrift_new(GS_THRIFT_LIST);
    list->item_type = item_type;
    return list;
}

gs_thrift *gs_thrift_new_text_map(void)
{
    return gs_new(gs_thrift, .type = GS_THRIFT_MAP, .key_type = GS_THRIFT_STRING,
                  .item_type = GS_THRIFT_STRING);
}

static gs_thrift *new_text(const char *text)
{
    gs_thrift *value = gs_thrift_new(GS_THRIFT_STRING);
    gs_buffer_append(&value->text, text, strlen(text));
    return value;
}

void gs_thrift_free(gs_thrift *value)
{
    if (!value)
        return;
    gs_list_free_pointers(&value->items, gs_thrift_free);
    gs_buffer_free(&value->text);
    free(value);
}

static gs_thrift *take_item(gs_thrift *holder, size_t index)
{
    gs_thrift **items = holder->items.items, *taken = items[index];
    memmove(items + index, items + index + 1, (--holder->items.count - index) * sizeof(void *));
    return taken;
}

gs_thrift *gs_thrift_field(const gs_thrift *record, int id)
{
    for (size_t i = 0; record && i < record->items.count; i++)
        if (record->items.items[i]->id == id)
            return record->items.items[i];
    return NULL;
}

const char *gs_thrift_text(const gs_thrift *record, int id)
{
    gs_thrift *field = gs_thrift_field(record, id);
    return field ? gs_buffer_text(&field->text) : "";
}

int64_t gs_thrift_number(const gs_thrift *record, int id)
{
    const gs_thrift *field = gs_thrift_field(record, id);
    return field ? field->number : 0;
}

gs_thrift *gs_thrift_take(gs_thrift *record, int id)
{
    for (size_t i = 0; record && i < record->items.count; i++)
        if (record->items.items[i]->id == id)
            return take_item(record, i);
    return NULL;
}

gs_thrift *gs_thrift_put(gs_thrift *record, int id, gs_thrift *value)
{
    gs_thrift_free(gs_thrift_take(record, id));
    value->id = (int16_t)id;
    return *gs_list_add(&record->items) = value;
}

void gs_thrift_put_text(gs_thrift *record, int id, const char *text)
{
    gs_thrift_put(record, id, new_text(text));
}

void gs_thrift_put_number(gs_thrift *record, int id, gs_thrift_type type, int64_t number)
{
    gs_thrift_put(record, id, gs_thrift_new(type))->number = number;
}

gs_thrift *gs_thrift_append(gs_thrift *list)
{
    return *gs_list_add(&list->items) = gs_thrift_new(list->item_type);
}

/* The number of items if it is not there. */
static size_t find_key(const gs_thrift *map, const char *key)
{
    size_t at = 0;
    while (at < map->items.count &&
           !gs_bytes_equal(gs_buffer_bytes(&map->items.items[at]->text), gs_bytes_of(key)))
        at += 2;
    return at;
}

const char *gs_thrift_lookup(const gs_thrift *map, const char *key)
{
    size_t at = map ? find_key(map, key) : 0;
    return map && at + 1 < map->items.count ? gs_buffer_text(&map->items.items[at + 1]->text) : "";
}

void gs_thrift_assign(gs_thrift *map, const char *key, const char *text)
{
    size_t at = find_key(map, key);
    if (at + 1 < map->items.count) {
        gs_thrift_free(take_item(map, at + 1));
        gs_thrift_free(take_item(map, at));
    }
    if (text) {
        *gs_list_add(&map->items) = new_text(key);
        *gs_list_add(&map->items) = new_text(text);
    }
}
