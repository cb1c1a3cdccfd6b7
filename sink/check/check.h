/* Verifies every file of a config's tables, and restores what is damaged. It is safe beside runs,
 * and safe to kill. */
#pragma once
#include "pipeline/config/settings.h"

#include <stdatomic.h>

typedef enum {
    GS_FINDING_DAMAGED,
    GS_FINDING_REPAIRED,
    GS_FINDING_UNRESTORABLE,
    GS_FINDING_DROPPED, /* repaired, with a loss that the options accept */
} gs_finding;

typedef struct {
    bool repair;
    bool accept_loss; /* remove what cannot be restored */
    const atomic_bool *stop;
    void (*on_finding)(void *context, gs_finding kind, const char *text);
    void *context;
} gs_check_options;

typedef struct {
    uint64_t manifests, files, bytes;
    uint64_t without_checksums; /* of the files */
    uint64_t damaged, repaired; /* files of any kind; the second are among the first */
} gs_check_report;

/* Damage is no failure. `out` says how far it came, after a failure too. */
gs_status gs_check(const gs_settings *settings, const gs_check_options *options,
                   gs_check_report *out, gs_error *err);
