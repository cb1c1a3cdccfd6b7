/* Items' preview pictures, cached beside the table. One is fetched when it is first wanted, and
 * only from an origin that is registered for a provider of its collection. The oldest make room for
 * new ones. */
#pragma once
#include "catalog/intake/intake.h"
#include "catalog/store/quicklook_files.h"

enum {
    GS_MAX_QUICKLOOK_BYTES = 8 << 20
};

/* NULL unless it is a JPEG, PNG, GIF or WebP, which can hold no script, within the limit. */
const char *gs_quicklook_type(gs_bytes image);

/* For one that cannot be fetched again, and so is never evicted. */
gs_status gs_quicklook_keep(const gs_catalog_intake *intake, const json_t *item, gs_bytes image,
                            gs_error *err);

/* Removes the picture that was kept for a revision which then proved outdated, unless the stored
 * Item uses the same file. */
void gs_quicklook_discard(const gs_catalog_intake *intake, const json_t *item);

/* Fills `image`, which is empty. GS_NOT_FOUND if the Item's picture is neither cached nor kept. */
gs_status gs_quicklook_read(const gs_catalog_intake *intake, const json_t *item, gs_buffer *image,
                            gs_error *err);

/* The addresses that it may be fetched from, best first. GS_NOT_FOUND if there are none. */
gs_status gs_quicklook_urls(const gs_catalog_intake *intake, const json_t *item, gs_strings *out,
                            gs_error *err);

/* Fills `image`, which is empty, from the first of those that has a picture, and caches it. */
gs_status gs_quicklook_fetch(const gs_catalog_intake *intake, const json_t *item,
                             const gs_strings *urls, gs_buffer *image, gs_error *err);
