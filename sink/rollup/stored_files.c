#include "sink/rollup/stored_files.h"

static gs_status fail_foreign(const gs_data_file *file, gs_error *err)
{
    return gs_fail(err, GS_BAD_INPUT,
                   "another engine wrote %s; roll that back, or delete the rollup's folder to "
                   "build it again",
                   gs_data_file_path(file));
}

static int compare_files(const void *a, const void *b)
{
    const gs_stored_file *left = a, *right = b;
    if (left->period_us != right->period_us)
        return GS_COMPARE(left->period_us, right->period_us);
    return GS_COMPARE(left->held.first, right->held.first);
}

static gs_status share_out_keys(gs_stored_files *files, gs_error *err)
{
    gs_list_sort(&files->valid, compare_files);
    for (size_t i = 1; i < files->valid.count; i++) {
        gs_stored_file *file = &files->valid.items[i], *before = file - 1;
        if (before->period_us != file->period_us)
            continue;
        if (before->held.last >= file->held.first)
            return fail_foreign(before->file, err);
        file->owned.first = file->held.first;
        before->owned.last = file->held.first - 1;
    }
    return GS_OK;
}

gs_status gs_stored_files_list(const gs_scan *scan, const gs_backlog *backlog, gs_stored_files *out,
                               gs_error *err)
{
    *out = (gs_stored_files){0};
    const gs_data_files *all = gs_scan_files(scan);
    for (size_t i = 0; i < all->count; i++) {
        gs_data_file *file = all->items[i];
        gs_period span = gs_file_time_span(scan, file);
        if (span.until_us - 1 != span.from_us)
            return fail_foreign(file, err);
        bool is_expired = span.from_us < backlog->watermark.kept_from_us;
        out->expired_rows += is_expired ? gs_data_file_rows(file) : 0;
        if (is_expired || gs_backlog_redoes(backlog, span))
            *gs_list_add(&out->outdated) = file;
        else
            *gs_list_add(&out->valid) = (gs_stored_file){
                file, span.from_us, gs_key_range_of_file(gs_data_file_path(file)), GS_ALL_KEYS};
    }
    return share_out_keys(out, err);
}

void gs_stored_files_free(gs_stored_files *files)
{
    free(files->valid.items);
    free(files->outdated.items);
    *files = (gs_stored_files){0};
}

static int compare_with_owned(const void *wanted, const void *candidate)
{
    const gs_stored_file *key = wanted, *file = candidate;
    if (key->period_us != file->period_us)
        return GS_COMPARE(key->period_us, file->period_us);
    return key->held.first < file->owned.first ? -1 : key->held.first > file->owned.last;
}

const gs_stored_file *gs_stored_files_owner(const gs_stored_files *files, int64_t period_us,
                                            int64_t key)
{
    if (files->valid.count == 0)
        return NULL;
    return bsearch(&(gs_stored_file){.period_us = period_us, .held.first = key}, files->valid.items,
                   files->valid.count, sizeof *files->valid.items, compare_with_owned);
}
