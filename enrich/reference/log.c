#include "enrich/reference/log.h"

#include "core/clock.h"
#include "core/json.h"
#include "core/timestamp.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

enum {
    FORMAT = 1
};

/* ---- Entries as JSON ---- */

static json_t *dataset_to_json(const gs_reference_dataset *dataset)
{
    json_t *earlier = json_array();
    for (size_t i = 0; i < dataset->earlier_files.count; i++)
        json_array_append_new(earlier, json_string(dataset->earlier_files.items[i]));
    return json_pack("{ss ss sI ss sI so}", "name", dataset->name, "baseline",
                     dataset->baseline.text, "baseline_version",
                     (json_int_t)dataset->baseline_version, "file", dataset->file.text,
                     "file_from_us", (json_int_t)dataset->file_from_us, "earlier_files", earlier);
}

/* "epochs" has a pair [next offset, number] for each partition, and may be absent. */
static json_t *topic_to_json(const gs_topic_position *topic)
{
    json_t *offsets = json_array(), *epochs = json_array();
    for (size_t i = 0; i < topic->partitions.count; i++) {
        gs_source_offset at = topic->partitions.items[i];
        json_array_append_new(offsets, json_integer(at.offset));
        json_array_append_new(epochs,
                              json_pack("[Ii]", (json_int_t)at.epoch.next_offset, at.epoch.number));
    }
    return json_pack("{ss ss ss so so}", "name", topic->name, "id", topic->id, "former_id",
                     topic->former_id, "offsets", offsets, "epochs", epochs);
}

static json_t *segments_to_json(const gs_reference_segments *segments)
{
    json_t *list = json_array();
    for (size_t i = 0; i < segments->count; i++) {
        const gs_reference_segment *segment = &segments->items[i];
        json_array_append_new(list, json_pack("{ss sI sI}", "name", segment->name.text,
                                              "last_version", (json_int_t)segment->last_version,
                                              "size", (json_int_t)segment->size));
    }
    return list;
}

static json_t *entry_to_json(const gs_reference_entry *entry)
{
    json_t *datasets = json_array(), *topics = json_array();
    for (size_t i = 0; i < entry->datasets.count; i++)
        json_array_append_new(datasets, dataset_to_json(&entry->datasets.items[i]));
    for (size_t i = 0; i < entry->topics.count; i++)
        json_array_append_new(topics, topic_to_json(&entry->topics.items[i]));
    return json_pack("{si sI ss ss ss so so so so}", "format", FORMAT, "version",
                     (json_int_t)entry->version, "id", entry->id.text, "log_id", entry->log_id.text,
                     "written_at", gs_timestamp_format(gs_now_us()).text, "members", datasets,
                     "topics", topics, "versions", segments_to_json(&entry->changes), "rejects",
                     segments_to_json(&entry->rejects));
}

static bool get_text(const json_t *object, const char *key, char *out, size_t size)
{
    const char *text = gs_json_text_or_null(object, key);
    return text && (size_t)snprintf(out, size, "%s", text) < size;
}

static bool get_name(const json_t *object, char **out)
{
    *out = gs_strdup(gs_json_text_or_null(object, "name"));
    return *out != NULL;
}

static bool get_integer(const json_t *object, const char *key, int64_t *out)
{
    const json_t *value = json_object_get(object, key);
    *out = json_integer_value(value);
    return json_is_integer(value);
}

static bool dataset_from_json(const json_t *json, gs_reference_dataset *dataset)
{
    *dataset = (gs_reference_dataset){0};
    const json_t *earlier = json_object_get(json, "earlier_files");
    for (size_t i = 0; json_is_string(json_array_get(earlier, i)); i++)
        gs_strings_add(&dataset->earlier_files, json_string_value(json_array_get(earlier, i)));
    return get_name(json, &dataset->name) &&
           get_text(json, "baseline", dataset->baseline.text, sizeof dataset->baseline.text) &&
           get_integer(json, "baseline_version", &dataset->baseline_version) &&
           get_text(json, "file", dataset->file.text, sizeof dataset->file.text) &&
           get_integer(json, "file_from_us", &dataset->file_from_us);
}

static bool topic_from_json(const json_t *json, gs_topic_position *topic)
{
    *topic = (gs_topic_position){0};
    const json_t *offsets = json_object_get(json, "offsets"),
                 *epochs = json_object_get(json, "epochs");
    for (size_t i = 0; i < json_array_size(offsets); i++) {
        json_int_t next_offset = 0;
        int number = 0;
        json_unpack(json_array_get(epochs, i), "[Ii]", &next_offset, &number);
        *gs_list_add(&topic->partitions) =
            (gs_source_offset){.offset = json_integer_value(json_array_get(offsets, i)),
                               .epoch = {number, next_offset}};
    }
    return get_name(json, &topic->name) && get_text(json, "id", topic->id, sizeof topic->id) &&
           get_text(json, "former_id", topic->former_id, sizeof topic->former_id);
}

static bool segments_from_json(const json_t *list, gs_reference_segments *segments)
{
    bool sound = json_is_array(list);
    for (size_t i = 0; sound && i < json_array_size(list); i++) {
        const json_t *json = json_array_get(list, i);
        gs_reference_segment *segment = gs_list_add(segments);
        sound = get_text(json, "name", segment->name.text, sizeof segment->name.text) &&
                get_integer(json, "last_version", &segment->last_version) &&
                get_integer(json, "size", &segment->size);
    }
    return sound;
}

static bool entry_from_json(const json_t *json, gs_reference_entry *entry)
{
    const json_t *datasets = json_object_get(json, "members");
    const json_t *topics = json_object_get(json, "topics");
    bool sound = json_is_array(datasets) && json_is_array(topics);
    for (size_t i = 0; sound && i < json_array_size(datasets); i++)
        sound = dataset_from_json(json_array_get(datasets, i), gs_list_add(&entry->datasets));
    for (size_t i = 0; sound && i < json_array_size(topics); i++)
        sound = topic_from_json(json_array_get(topics, i), gs_list_add(&entry->topics));
    return sound && get_integer(json, "version", &entry->version) &&
           get_text(json, "id", entry->id.text, sizeof entry->id.text) &&
           get_text(json, "log_id", entry->log_id.text, sizeof entry->log_id.text) &&
           segments_from_json(json_object_get(json, "versions"), &entry->changes) &&
           segments_from_json(json_object_get(json, "rejects"), &entry->rejects);
}

/* ---- Entries ---- */

gs_reference_entry gs_reference_entry_copy(const gs_reference_entry *entry)
{
    gs_reference_entry copy = {0};
    json_t *json = entry_to_json(entry);
    bool sound = entry_from_json(json, &copy);
    assert(sound);
    json_decref(json);
    return copy;
}

gs_reference_entry gs_reference_entry_after(const gs_reference_entry *entry)
{
    gs_reference_entry next = gs_reference_entry_copy(entry);
    next.id = gs_uuid_new();
    if (next.version++ == 0)
        next.log_id = next.id;
    return next;
}

void gs_reference_entry_free(gs_reference_entry *entry)
{
    for (size_t i = 0; i < entry->datasets.count; i++) {
        free(entry->datasets.items[i].name);
        gs_strings_free(&entry->datasets.items[i].earlier_files);
    }
    for (size_t i = 0; i < entry->topics.count; i++) {
        free(entry->topics.items[i].name);
        free(entry->topics.items[i].partitions.items);
    }
    free(entry->datasets.items);
    free(entry->topics.items);
    free(entry->changes.items);
    free(entry->rejects.items);
    *entry = (gs_reference_entry){0};
}

gs_reference_dataset *gs_reference_entry_dataset(const gs_reference_entry *entry, const char *name)
{
    for (size_t i = 0; i < entry->datasets.count; i++)
        if (strcasecmp(entry->datasets.items[i].name, name) == 0)
            return &entry->datasets.items[i];
    return NULL;
}

gs_topic_position *gs_reference_entry_topic(const gs_reference_entry *entry, const char *name)
{
    for (size_t i = 0; i < entry->topics.count; i++)
        if (strcmp(entry->topics.items[i].name, name) == 0)
            return &entry->topics.items[i];
    return NULL;
}

/* ---- The log ---- */

char *gs_reference_log_path(gs_reference_log log, const char *name)
{
    return gs_format("%s/_geosluice/reference/%s", log.location, name);
}

static char *entry_path(gs_reference_log log, int64_t version)
{
    char name[40];
    snprintf(name, sizeof name, "log/%010" PRId64 ".json", version);
    return gs_reference_log_path(log, name);
}

gs_status gs_reference_log_entry(gs_reference_log log, int64_t version, gs_reference_entry *out,
                                 gs_error *err)
{
    *out = (gs_reference_entry){0};
    gs_buffer text = {0};
    char *path = entry_path(log, version);
    gs_status status = gs_fs_read(log.fs, path, &text, err);
    json_t *json = status == GS_OK ? json_loadb(text.data, text.size, 0, NULL) : NULL;
    if (gs_json_int(json, "format") > FORMAT)
        status = gs_fail(err, GS_FAILED, "%s was written by a newer geosluice; upgrade", path);
    if (status == GS_OK && !(entry_from_json(json, out) && out->version == version))
        status = gs_fail(err, GS_FAILED, "%s is damaged; restore it from a backup", path);
    json_decref(json);
    gs_buffer_free(&text);
    free(path);
    return status;
}

static gs_status entry_exists(gs_reference_log log, int64_t version, bool *exists, gs_error *err)
{
    gs_file_info info;
    char *path = entry_path(log, version);
    gs_status status = log.fs ? gs_fs_stat(log.fs, path, &info, err) : GS_NOT_FOUND;
    free(path);
    *exists = status == GS_OK;
    return status == GS_NOT_FOUND ? GS_OK : status;
}

/* Entry numbers have no gaps, so an exponential search finds the last without listing the folder.
 */
static gs_status find_last(gs_reference_log log, int64_t *version, gs_error *err)
{
    gs_status status = GS_OK;
    bool passed_end = false;
    for (int64_t stride = 1; status == GS_OK && stride > 0;) {
        bool exists;
        status = entry_exists(log, *version + stride, &exists, err);
        *version += exists ? stride : 0;
        passed_end |= !exists;
        stride = passed_end ? stride / 2 : stride * 2;
    }
    return status;
}

static gs_status fail_replaced(gs_reference_log log, gs_error *err)
{
    return gs_fail(err, GS_FAILED,
                   "the reference data of %s was deleted or replaced while in use; start again",
                   log.location);
}

gs_status gs_reference_log_catch_up(gs_reference_log log, gs_reference_entry *entry, gs_error *err)
{
    int64_t version = entry->version;
    gs_status status = find_last(log, &version, err);
    if (status != GS_OK || version == entry->version)
        return status;
    gs_reference_entry last;
    status = gs_reference_log_entry(log, version, &last, err);
    if (status == GS_OK && entry->version > 0 && strcmp(last.log_id.text, entry->log_id.text) != 0)
        status = fail_replaced(log, err);
    gs_reference_entry_free(status == GS_OK ? entry : &last);
    if (status == GS_OK)
        *entry = last;
    return status;
}

/* Without this check, a worker that outlived its table would append to the log of a new table at
 * the same location. */
static gs_status check_still_there(gs_reference_log log, const gs_reference_entry *entry,
                                   gs_error *err)
{
    gs_reference_entry stored;
    gs_status status = gs_reference_log_entry(log, entry->version, &stored, err);
    if (status == GS_NOT_FOUND || (status == GS_OK && strcmp(stored.id.text, entry->id.text) != 0))
        status = fail_replaced(log, err);
    gs_reference_entry_free(&stored);
    return status;
}

gs_status gs_reference_log_append(gs_reference_log log, const gs_reference_entry *parent,
                                  const gs_reference_entry *entry, gs_error *err)
{
    gs_status status = parent->version > 0 ? check_still_there(log, parent, err) : GS_OK;
    if (status != GS_OK)
        return status;
    json_t *json = entry_to_json(entry);
    char *text = json_dumps(json, JSON_COMPACT), *path = entry_path(log, entry->version);
    status = gs_fs_publish(log.fs, path, gs_bytes_of(text), err);
    free(path);
    free(text);
    json_decref(json);
    return status;
}

gs_status gs_reference_log_read_last(gs_reference_log log, const gs_reference_entry *known,
                                     gs_reference_entry_reader *read, void *context, gs_error *err)
{
    gs_reference_entry entry = gs_reference_entry_copy(known);
    gs_status status = gs_reference_log_catch_up(log, &entry, err);
    for (bool again = status == GS_OK; again;) {
        gs_error ignored;
        int64_t version = entry.version;
        status = read(log, &entry, context, err);
        again = status != GS_OK && gs_reference_log_catch_up(log, &entry, &ignored) == GS_OK &&
                entry.version > version;
    }
    gs_reference_entry_free(&entry);
    return status;
}
