/* Each command is a table: its options say both how to parse a command line and what --help shows.
 */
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

typedef struct gs_arguments gs_arguments;

typedef struct gs_command gs_command;

struct gs_command {
    const char *name;     /* of a subcommand, with its group's: "catalog add" */
    const char *operands; /* as --help shows them */
    size_t min_operands, max_operands;
    const char *summary;
    const char *example;
    const gs_option *options; /* ends with a NULL name */
    /* A failure's message is printed for it. */
    gs_status (*run)(const gs_arguments *arguments, gs_error *err);
    const gs_command *const *subcommands; /* instead of `run`; ends with NULL */
};

struct gs_arguments {
    const gs_command *command;
    gs_strings operands;
    gs_strings *values; /* for each of the command's options, every value that it was given */
    bool wants_help, wants_json_log;
};

/* `words` starts with the command's name. Free `out` whatever the result. */
gs_status gs_arguments_parse(const gs_command *command, int count, char **words, gs_arguments *out,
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

/* The last word of its name. */
const char *gs_command_word(const gs_command *command);
