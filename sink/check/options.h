/* The options of a check, and the findings and totals that it reports. */
#pragma once
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    GS_FINDING_DAMAGED,
    GS_FINDING_REPAIRED,
    GS_FINDING_UNRESTORABLE,
    GS_FINDING_DROPPED, /* repaired, with a loss that the options accept */
} gs_finding;

typedef struct {
    bool repair;
    bool accept_loss; /* remove what cannot be restored */
    size_t threads;
    const atomic_bool *stop;
    void (*on_finding)(void *context, gs_finding kind, const char *text);
    void *context;
} gs_check_options;

typedef struct {
    uint64_t manifests, files, bytes;
    uint64_t without_checksums; /* of the files */
    uint64_t damaged, repaired; /* files of any kind; the second are among the first */
} gs_check_report;

/* One run of the check. */
typedef struct {
    const gs_check_options *options;
    gs_check_report *report;
} gs_checker;
