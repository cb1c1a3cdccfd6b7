/* A command line, parsed by the table of options that --help also shows. */
#pragma once
#include "core/memory.h"

#include <stdbool.h>
#include <stdint.h>

/* Every command takes this switch, and --help. */
#define GS_JSON_LOG_OPTION "log-json"

typedef struct {
    const char *name;  /* without its dashes */
    const char *value; /* what --help calls its value; NULL for a switch */
    const char *help;
    char letter;
} gs_option;

typedef struct gs_command gs_command;

typedef struct {
    const gs_command *program, *command; /* the root of the tree of commands, and the chosen one */
    const gs_option *options;
    gs_strings operands;
    gs_strings *values; /* for each option, every value that it was given */
    bool wants_help, wants_json_log;
} gs_arguments;

/* `options` is NULL or ends with a NULL name. `words` starts with the command's name. Free `out`
 * whatever the result. */
gs_status gs_arguments_parse(const gs_option *options, int count, char **words, gs_arguments *out,
                             gs_error *err);
void gs_arguments_free(gs_arguments *arguments);

const gs_strings *gs_arguments_all(const gs_arguments *arguments, const char *option);

/* The last value given, "" for a switch that is on, or NULL. */
char *gs_arguments_text(const gs_arguments *arguments, const char *option);

/* These leave `*out` alone if the option was not given, and fail with GS_BAD_USAGE. A count may end
 * in k or M. */
gs_status gs_arguments_count(const gs_arguments *arguments, const char *option, int64_t *out,
                             gs_error *err);
gs_status gs_arguments_time(const gs_arguments *arguments, const char *option, int64_t *out_us,
                            gs_error *err);

/* If `option` is given, `other` must be given too, or must not be. */
typedef struct {
    const char *option, *other;
    bool together;
} gs_option_pair;

gs_status gs_arguments_check_pairs(const gs_arguments *arguments, const gs_option_pair *pairs,
                                   size_t count, gs_error *err);
