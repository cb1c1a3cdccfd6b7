/* A worker's load as it tells the others. Each reads every other's, so it is not text. */
#pragma once
#include "enrich/partition/load.h"

/* The load holds until `until_ms`, since 1970. */
gs_buffer gs_load_note_write(const gs_load *load, int64_t until_ms);

/* Appends the note's points to `load`, unless it is outdated or in another format. */
void gs_load_note_read(gs_bytes note, int64_t now_ms, gs_load *load);
