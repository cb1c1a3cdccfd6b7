/* Tells one `enrich` job from another, so that a folder never mixes the output of two. */
#pragma once
#include "pipeline/batch/run.h"

/* A hash of all but the input that decides what is written: the options, and the contents of the
 * layers and cells, which are loaded. It is the same wherever their files lie. */
uint64_t gs_enrich_job_hash(const gs_enrich_run *run);
