/* A metadata push: a GeoJSON Feature with the members `layer`, `id` and `valid_from`. */
#pragma once
#include "enrich/reference/view.h"

/* Checks a push against the view's entry, which may hold layers that this config lacks, and adds
 * it to `changes` as part of the next entry. GS_BAD_INPUT says why it is a reject. */
gs_status gs_push_parse(gs_reference_view *view, gs_bytes push, gs_batch *changes, gs_error *err);

/* Appends the push that makes `change`, in a layer whose ids are of `id_type`. */
gs_status gs_push_format(gs_feature_change change, gs_type id_type, gs_buffer *out, gs_error *err);
