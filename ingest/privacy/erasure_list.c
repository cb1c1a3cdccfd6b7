/* The property names a file in GS_ERASURE_FOLDER, <uuid>.json:
 *
 *     {"version": 1, "salt": "...", "fields": {"imsi": {"sizes": [15], "ids": ["<fingerprint>"]}}}
 *
 * A fingerprint is 8 hexadecimal digits of the id's XXH3, whose seed is the XXH3 of the salt, and
 * then 32 of the SHA-256 of the salt and the id. */
#include "ingest/privacy/erasure_list.h"

#include "core/clock.h"
#include "core/random.h"

#include <inttypes.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <xxhash.h>

#define ERASURE_KEY "geosluice.erasure"

enum {
    FORMAT_VERSION = 1,
    QUICK_DIGITS = 8,
    DIGEST_BYTES = 16,
    FILTER_BYTES_PER_ID = 8,
    LEAST_FILTER_BYTES = 4096,
};

/* ---- Fingerprints ---- */

typedef struct {
    char text[QUICK_DIGITS + 2 * DIGEST_BYTES + 1];
} fingerprint;

static uint32_t quick_hash(const gs_erased_ids *ids, gs_bytes id)
{
    return (uint32_t)XXH3_64bits_withSeed(id.data, id.size, ids->seed);
}

static fingerprint fingerprint_of(const gs_erased_ids *ids, gs_bytes id)
{
    gs_buffer salted = {0};
    gs_buffer_append(&salted, ids->salt, strlen(ids->salt));
    gs_buffer_append(&salted, id.data, id.size);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)salted.data, salted.size, digest);
    gs_buffer_free(&salted);

    fingerprint out;
    snprintf(out.text, sizeof out.text, "%08" PRIx32, quick_hash(ids, id));
    for (size_t i = 0; i < DIGEST_BYTES; i++)
        snprintf(out.text + QUICK_DIGITS + 2 * i, 3, "%02x", digest[i]);
    return out;
}

static uint8_t *filter_byte(const gs_erased_ids *ids, uint32_t hash)
{
    return (uint8_t *)ids->filter.data + ((uint64_t)hash * ids->filter.size >> 32U);
}

static void make_searchable(gs_erased_ids *ids)
{
    gs_strings_sort_unique(&ids->fingerprints);
    size_t size = GS_MAX(ids->fingerprints.count * FILTER_BYTES_PER_ID, LEAST_FILTER_BYTES);
    ids->filter.size = 0;
    memset(gs_buffer_extend(&ids->filter, size), 0, size);
    for (size_t i = 0; i < ids->fingerprints.count; i++) {
        char digits[QUICK_DIGITS + 1];
        snprintf(digits, sizeof digits, "%.*s", QUICK_DIGITS, ids->fingerprints.items[i]);
        uint32_t hash = (uint32_t)strtoul(digits, NULL, 16);
        *filter_byte(ids, hash) |= 1U << hash % 8;
    }
}

bool gs_erased_ids_have(const gs_erased_ids *ids, gs_bytes id)
{
    if (ids->fingerprints.count == 0)
        return false;
    uint32_t hash = quick_hash(ids, id);
    if (!(*filter_byte(ids, hash) & 1U << hash % 8))
        return false;
    fingerprint wanted = fingerprint_of(ids, id);
    return bsearch(&(const char *){wanted.text}, ids->fingerprints.items, ids->fingerprints.count,
                   sizeof(char *), gs_compare_strings) != NULL;
}

/* ---- The list in memory ---- */

static gs_erased_ids *ids_of(gs_erasure_list *list, const char *field)
{
    for (size_t i = 0; i < list->fields.count; i++)
        if (strcmp(list->fields.items[i].field, field) == 0)
            return &list->fields.items[i];
    gs_erased_ids *ids = gs_list_add(&list->fields);
    *ids = (gs_erased_ids){gs_strdup(field), list->salt,
                           .seed = XXH3_64bits(list->salt, strlen(list->salt))};
    return ids;
}

static void add_size(gs_erased_ids *ids, size_t size)
{
    for (size_t i = 0; i < ids->sizes.count; i++)
        if (ids->sizes.items[i] == size)
            return;
    *gs_list_add(&ids->sizes) = size;
}

/* Whether any of the ids was new. */
static bool add_request(gs_erasure_list *list, const gs_erasure_request *request)
{
    gs_erased_ids *ids = ids_of(list, request->field);
    size_t before = ids->fingerprints.count;
    for (size_t i = 0; i < request->ids.count; i++) {
        gs_bytes id = gs_bytes_of(request->ids.items[i]);
        gs_strings_add(&ids->fingerprints, fingerprint_of(ids, id).text);
        add_size(ids, id.size);
    }
    make_searchable(ids);
    return ids->fingerprints.count > before;
}

static void free_ids(gs_erased_ids *ids)
{
    free(ids->field);
    gs_strings_free(&ids->fingerprints);
    free(ids->sizes.items);
    gs_buffer_free(&ids->filter);
}

void gs_erasure_list_free(gs_erasure_list *list)
{
    gs_list_free(&list->fields, free_ids);
    free(list->revision);
    free(list->salt);
    *list = (gs_erasure_list){0};
}

/* ---- The file ---- */

static char *path_of(const gs_table *table, const char *revision)
{
    return gs_format("%s/" GS_ERASURE_FOLDER "/%s.json", gs_table_location(table), revision);
}

static void parse_ids(const json_t *stored, gs_erased_ids *out)
{
    const json_t *sizes = json_object_get(stored, "sizes"), *ids = json_object_get(stored, "ids");
    for (size_t i = 0; i < json_array_size(sizes); i++)
        add_size(out, (size_t)json_integer_value(json_array_get(sizes, i)));
    for (size_t i = 0; i < json_array_size(ids); i++)
        if (json_is_string(json_array_get(ids, i)))
            gs_strings_add(&out->fingerprints, json_string_value(json_array_get(ids, i)));
    make_searchable(out);
}

static gs_status parse(gs_bytes text, gs_erasure_list *out, gs_error *err)
{
    json_t *document = gs_json_parse(text), *fields = json_object_get(document, "fields");
    int64_t version = gs_json_int(document, "version");
    out->salt = gs_strdup(gs_json_text(document, "salt"));
    for (void *at = json_object_iter(fields); at; at = json_object_iter_next(fields, at))
        parse_ids(json_object_iter_value(at), ids_of(out, json_object_iter_key(at)));
    json_decref(document);
    if (version > FORMAT_VERSION)
        return gs_fail(err, GS_FAILED, "a newer geosluice wrote it; upgrade this one");
    return version == FORMAT_VERSION ? GS_OK : gs_fail(err, GS_BAD_INPUT, "it is damaged");
}

static gs_status read_list(const gs_table *table, gs_erasure_list *out, gs_error *err)
{
    gs_erasure_list_free(out);
    const char *revision = gs_table_property(table, ERASURE_KEY);
    if (!revision)
        return GS_OK;
    char *path = path_of(table, revision);
    gs_buffer text = {0};
    gs_status status = gs_fs_read(gs_table_fs(table), path, &text, err);
    if (status == GS_OK)
        status = parse(gs_buffer_bytes(&text), out, err);
    if (status == GS_OK)
        out->revision = gs_strdup(revision);
    else
        gs_error_prefix(err, "cannot read the list of erased ids, %s", path);
    gs_buffer_free(&text);
    free(path);
    return status;
}

static json_t *describe_ids(const gs_erased_ids *ids)
{
    json_t *sizes = json_array(), *fingerprints = json_array();
    for (size_t i = 0; i < ids->sizes.count; i++)
        json_array_append_new(sizes, json_integer((json_int_t)ids->sizes.items[i]));
    for (size_t i = 0; i < ids->fingerprints.count; i++)
        json_array_append_new(fingerprints, json_string(ids->fingerprints.items[i]));
    return json_pack("{soso}", "sizes", sizes, "ids", fingerprints);
}

static gs_status write_list(const gs_table *table, const gs_erasure_list *list, gs_error *err)
{
    json_t *fields = json_object(), *document = json_pack("{sissso}", "version", FORMAT_VERSION,
                                                          "salt", list->salt, "fields", fields);
    for (size_t i = 0; i < list->fields.count; i++)
        json_object_set_new(fields, list->fields.items[i].field,
                            describe_ids(&list->fields.items[i]));
    gs_buffer text = {0};
    gs_json_append(&text, document);
    char *path = path_of(table, list->revision);
    gs_status status = gs_fs_write(gs_table_fs(table), path, gs_buffer_bytes(&text), err);
    free(path);
    gs_buffer_free(&text);
    json_decref(document);
    return status;
}

/* ---- The table's property ---- */

static bool is_current(const gs_erasure_list *list, const gs_table *table)
{
    const char *revision = gs_table_property(table, ERASURE_KEY);
    return strcmp(revision ? revision : "", list->revision ? list->revision : "") == 0;
}

/* A list that is lost is neither an outage nor a missing table. */
static gs_status advise(gs_status status, gs_error *err)
{
    if (!gs_is_damage(status))
        return status;
    gs_error_set(err,
                 "%s; restore it, or remove the table's property " ERASURE_KEY
                 " and erase those ids again",
                 err->message);
    return GS_FAILED;
}

gs_status gs_erasure_list_load(gs_erasure_list *list, gs_table *table, gs_error *err)
{
    gs_status status = is_current(list, table) ? GS_OK : read_list(table, list, err);
    if (status == GS_NOT_FOUND) {
        status = gs_table_refresh(table, err);
        if (status == GS_OK)
            status = read_list(table, list, err);
    }
    return advise(status, err);
}

gs_status gs_erasure_list_check(const gs_erasure_list *list, const gs_table *table, gs_error *err)
{
    return is_current(list, table) ? GS_OK : gs_fail(err, GS_CONFLICT, "ids have been erased");
}

typedef struct {
    gs_erasure_list *list;
    const gs_erasure_request *requests;
    size_t count;
} extension;

static gs_status plan_extension(void *context, const gs_table *table, gs_table_change *change,
                                gs_error *err)
{
    const extension *job = context;
    gs_erasure_list *list = job->list;
    gs_status status = advise(read_list(table, list, err), err);
    if (status != GS_OK)
        return status;
    if (!list->salt)
        list->salt = gs_strdup(gs_uuid_new().text);
    bool has_grown = false;
    for (size_t i = 0; i < job->count; i++)
        has_grown |= add_request(list, &job->requests[i]);
    if (!has_grown)
        return GS_OK;
    free(list->revision);
    list->revision = gs_strdup(gs_uuid_new().text);
    gs_table_change_set_property(change, ERASURE_KEY, list->revision);
    status = gs_table_check_fence(table, gs_now_us(), err);
    return status == GS_OK ? write_list(table, list, err) : status;
}

gs_status gs_erasure_list_extend(gs_erasure_list *list, gs_table *table,
                                 const gs_erasure_request *requests, size_t count, gs_error *err)
{
    return gs_table_commit(table, plan_extension, &(extension){list, requests, count}, err);
}
