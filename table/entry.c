#include "table/entry.h"

gs_data_file *gs_data_file_new(void)
{
    gs_data_file *file = gs_alloc(1, sizeof *file);
    file->period = GS_ALL_TIME;
    file->sort_order_id = -1;
    gs_buffer_reserve(&file->bounds, 0);
    return file;
}

void gs_data_file_free(gs_data_file *file)
{
    if (!file)
        return;
    free(file->path);
    free(file->format);
    gs_buffer_free(&file->partition);
    for (size_t kind = 0; kind < GS_STAT_KINDS; kind++)
        free(file->stats[kind].items);
    gs_buffer_free(&file->bounds);
    free(file->split_offsets.items);
    free(file->sorted_by.items);
    free(file->equality_ids.items);
    free(file->referenced_path);
    free(file->deletes.items);
    free(file);
}

void gs_data_files_free(gs_data_files *files)
{
    gs_list_free_pointers(files, gs_data_file_free);
}

void gs_data_file_add_count(gs_data_file *file, gs_stat_kind kind, int32_t field_id, int64_t count)
{
    *gs_list_add(&file->stats[kind]) = (gs_stat){.field_id = field_id, .value = count};
}

void gs_data_file_add_bound(gs_data_file *file, gs_stat_kind kind, int32_t field_id, gs_bytes bound)
{
    *gs_list_add(&file->stats[kind]) =
        (gs_stat){field_id, (uint32_t)bound.size, (int64_t)file->bounds.size};
    gs_buffer_append(&file->bounds, bound.data, bound.size);
}

const char *gs_data_file_path(const gs_data_file *file)
{
    return file->path;
}

int64_t gs_data_file_rows(const gs_data_file *file)
{
    return file->rows;
}

int64_t gs_data_file_size(const gs_data_file *file)
{
    return file->size;
}

gs_period gs_data_file_partition(const gs_data_file *file)
{
    return file->period;
}

int64_t gs_data_file_sequence_number(const gs_data_file *file)
{
    return file->sequence_number;
}

int64_t gs_data_file_commit_number(const gs_data_file *file)
{
    return file->file_sequence_number;
}

bool gs_data_file_has_deletes(const gs_data_file *file)
{
    return file->deletes.count > 0;
}

void gs_data_file_inherit_sequence_number(gs_data_file *file, const gs_data_files *replaced)
{
    for (size_t i = 0; i < replaced->count; i++)
        if (gs_data_files_share_partition(file, replaced->items[i]))
            file->sequence_number =
                GS_MAX(file->sequence_number, replaced->items[i]->sequence_number);
    file->is_rewritten = true;
}

static const gs_stat *find_stat(const gs_data_file *file, gs_stat_kind kind, int32_t field_id)
{
    const gs_stats *stats = &file->stats[kind];
    for (size_t i = 0; i < stats->count; i++)
        if (stats->items[i].field_id == field_id)
            return &stats->items[i];
    return NULL;
}

int64_t gs_data_file_null_count(const gs_data_file *file, int32_t field_id)
{
    const gs_stat *stat = find_stat(file, GS_STAT_NULLS, field_id);
    return stat ? stat->value : -1;
}

bool gs_data_file_bytes_bounds(const gs_data_file *file, int32_t field_id, gs_bytes bounds[2])
{
    const gs_stat *lower = find_stat(file, GS_STAT_LOWER, field_id);
    const gs_stat *upper = find_stat(file, GS_STAT_UPPER, field_id);
    if (!lower || !upper)
        return false;
    bounds[0] = gs_stat_bound(file, lower);
    bounds[1] = gs_stat_bound(file, upper);
    return true;
}

/* A file that is older than its column's promotion has bounds of the narrower type. */
typedef struct {
    bool narrow;
    union {
        int32_t int32;
        int64_t int64;
        float float32;
        double float64;
    } as[2];
} number_bounds;

static bool find_numbers(const gs_data_file *file, int32_t field_id, number_bounds *out)
{
    gs_bytes bounds[2];
    if (!gs_data_file_bytes_bounds(file, field_id, bounds) || bounds[0].size != bounds[1].size ||
        (bounds[0].size != 4 && bounds[0].size != 8))
        return false;
    *out = (number_bounds){.narrow = bounds[0].size == 4};
    for (size_t i = 0; i < 2; i++)
        memcpy(&out->as[i], bounds[i].data, bounds[i].size);
    return true;
}

bool gs_data_file_integer_bounds(const gs_data_file *file, int32_t field_id, int64_t bounds[2])
{
    number_bounds found;
    if (!find_numbers(file, field_id, &found))
        return false;
    for (size_t i = 0; i < 2; i++)
        bounds[i] = found.narrow ? found.as[i].int32 : found.as[i].int64;
    return true;
}

bool gs_data_file_real_bounds(const gs_data_file *file, int32_t field_id, double bounds[2])
{
    number_bounds found;
    if (!find_numbers(file, field_id, &found))
        return false;
    for (size_t i = 0; i < 2; i++)
        bounds[i] = found.narrow ? found.as[i].float32 : found.as[i].float64;
    return bounds[0] <= bounds[1]; /* old writers let NaN in */
}

int gs_data_file_compare_paths(const void *a, const void *b)
{
    return strcmp((*(gs_data_file *const *)a)->path, (*(gs_data_file *const *)b)->path);
}
