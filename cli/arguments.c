#include "cli/arguments.h"

#include "core/text.h"
#include "core/timestamp.h"

#include <assert.h>
#include <getopt.h>

enum {
    JSON_LOG_CODE = 256,
    FIRST_LONG_CODE,
};

static size_t option_count(const gs_option *options)
{
    size_t count = 0;
    while (options && options[count].name)
        count++;
    return count;
}

static int option_code(const gs_option *options, size_t index)
{
    char letter = options[index].letter;
    return letter ? letter : FIRST_LONG_CODE + (int)index;
}

static gs_status refuse_option(const gs_option *options, const char *word, gs_error *err)
{
    const char *name = word + strspn(word, "-"), *nearest = NULL;
    for (size_t i = 0; i < option_count(options) && !nearest; i++)
        nearest = gs_text_nearest(name, &options[i].name, 1);
    if (nearest)
        return gs_fail(err, GS_BAD_USAGE, "unknown option %s; did you mean --%s?", word, nearest);
    return gs_fail(err, GS_BAD_USAGE, "unknown option %s", word);
}

static gs_status parse_options(int count, char **words, gs_arguments *out, gs_error *err)
{
    const gs_option *options = out->options;
    size_t known = option_count(options);
    struct option *long_options = gs_alloc(known + 3, sizeof *long_options);
    gs_buffer letters = {0};
    gs_buffer_printf(&letters, ":h");
    for (size_t i = 0; i < known; i++) {
        const gs_option *option = &options[i];
        long_options[i] =
            (struct option){option->name, option->value != NULL, NULL, option_code(options, i)};
        if (option->letter)
            gs_buffer_printf(&letters, "%c%s", option->letter, option->value ? ":" : "");
    }
    long_options[known] = (struct option){"help", no_argument, NULL, 'h'};
    long_options[known + 1] = (struct option){GS_JSON_LOG_OPTION, no_argument, NULL, JSON_LOG_CODE};

    gs_status status = GS_OK;
    while (status == GS_OK) {
        int code = getopt_long(count, words, gs_buffer_text(&letters), long_options, NULL);
        if (code == -1)
            break;
        out->wants_help |= code == 'h';
        out->wants_json_log |= code == JSON_LOG_CODE;
        if (code == ':')
            status = gs_fail(err, GS_BAD_USAGE, "%s needs a value", words[optind - 1]);
        if (code == '?')
            status = refuse_option(options, words[optind - 1], err);
        for (size_t i = 0; i < known; i++)
            if (code == option_code(options, i))
                gs_strings_add(&out->values[i], optarg ? optarg : "");
    }
    gs_buffer_free(&letters);
    free(long_options);
    return status;
}

gs_status gs_arguments_parse(const gs_option *options, int count, char **words, gs_arguments *out,
                             gs_error *err)
{
    *out = (gs_arguments){.options = options,
                          .values = gs_alloc(option_count(options), sizeof *out->values)};
    gs_status status = parse_options(count, words, out, err);
    for (int i = optind; status == GS_OK && i < count; i++)
        gs_strings_add(&out->operands, words[i]);
    return status;
}

void gs_arguments_free(gs_arguments *arguments)
{
    for (size_t i = 0; i < option_count(arguments->options); i++)
        gs_strings_free(&arguments->values[i]);
    free(arguments->values);
    gs_strings_free(&arguments->operands);
}

const gs_strings *gs_arguments_all(const gs_arguments *arguments, const char *option)
{
    const gs_option *options = arguments->options;
    size_t index = 0;
    while (options[index].name && strcmp(options[index].name, option) != 0)
        index++;
    assert(options[index].name);
    return &arguments->values[index];
}

char *gs_arguments_text(const gs_arguments *arguments, const char *option)
{
    const gs_strings *values = gs_arguments_all(arguments, option);
    return values->count > 0 ? values->items[values->count - 1] : NULL;
}

gs_status gs_arguments_count(const gs_arguments *arguments, const char *option, int64_t *out,
                             gs_error *err)
{
    const char *text = gs_arguments_text(arguments, option);
    if (!text)
        return GS_OK;
    char *end;
    int64_t count = strtoll(text, &end, 10);
    int64_t unit = strcmp(end, "M") == 0 ? 1000000 : strcmp(end, "k") == 0 ? 1000 : *end == '\0';
    if (end == text || count < 0 || unit == 0 || count >= INT64_MAX / unit)
        return gs_fail(err, GS_BAD_USAGE, "--%s needs a count such as 500, 20k or 3M, not \"%s\"",
                       option, text);
    *out = count * unit;
    return GS_OK;
}

gs_status gs_arguments_time(const gs_arguments *arguments, const char *option, int64_t *out_us,
                            gs_error *err)
{
    const char *text = gs_arguments_text(arguments, option);
    if (text && !gs_timestamp_parse(gs_bytes_of(text), out_us))
        return gs_fail(err, GS_BAD_USAGE,
                       "--%s needs a time such as 2025-07-18 or 2025-07-18T22:00:00Z, not \"%s\"",
                       option, text);
    return GS_OK;
}

gs_status gs_arguments_check_pairs(const gs_arguments *arguments, const gs_option_pair *pairs,
                                   size_t count, gs_error *err)
{
    for (const gs_option_pair *pair = pairs; pair < pairs + count; pair++)
        if (gs_arguments_text(arguments, pair->option) &&
            (gs_arguments_text(arguments, pair->other) != NULL) != pair->together)
            return gs_fail(err, GS_BAD_USAGE, "--%s %s --%s", pair->option,
                           pair->together ? "needs" : "does not go with", pair->other);
    return GS_OK;
}
