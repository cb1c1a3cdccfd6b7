#include "cli/login_options.h"

#include "core/text.h"
#include "io/auth/kerberos.h"

#include <errno.h>
#include <stdio.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

gs_status gs_read_kerberos_options(const gs_arguments *arguments, gs_error *err)
{
    const char *keytab = gs_arguments_text(arguments, "keytab");
    const char *principal = gs_arguments_text(arguments, "principal");
    if (keytab)
        gs_kerberos_use_keytab(keytab, principal);
    return principal && !keytab ? gs_fail(err, GS_BAD_USAGE, "--principal needs --keytab") : GS_OK;
}

static char *trimmed(const char *start, const char *end)
{
    gs_bytes text = gs_text_trim((gs_bytes){start, (size_t)(end - start)});
    return gs_strndup(text.data, text.size);
}

static gs_status read_line(const char *line, gs_kafka_options *out, gs_error *err)
{
    if (gs_text_starts_with(line, BYTE_ORDER_MARK))
        line += strlen(BYTE_ORDER_MARK);
    gs_bytes text = gs_text_trim((gs_bytes){line, strcspn(line, "\r\n")});
    if (text.size == 0 || *text.data == '#')
        return GS_OK;
    const char *end = text.data + text.size, *sign = memchr(text.data, '=', text.size);
    if (!sign)
        return gs_fail(err, GS_BAD_CONFIG, "expected NAME=VALUE");
    gs_kafka_property property = {trimmed(line, sign), trimmed(sign + 1, end)};
    *gs_list_add(&out->properties) = property;
    return gs_kafka_check_property(property, err);
}

/* A file, since any user of the machine can read a command line. */
static gs_status read_properties(const char *path, gs_kafka_options *out, gs_error *err)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return gs_fail(err, GS_BAD_CONFIG, "cannot read %s: %s", path, strerror(errno));
    char *line = NULL;
    size_t capacity = 0, number = 0;
    gs_status status = GS_OK;
    for (; status == GS_OK && getline(&line, &capacity, file) >= 0; number++)
        status = read_line(line, out, err);
    free(line);
    fclose(file);
    return status == GS_OK ? GS_OK : gs_fail_in(err, status, "%s:%zu", path, number);
}

gs_status gs_read_kafka_login(const gs_arguments *arguments, gs_kafka_options *out, gs_error *err)
{
    *out = (gs_kafka_options){.brokers = gs_arguments_text(arguments, "brokers")};
    const char *path = gs_arguments_text(arguments, "kafka-properties");
    if (path && !out->brokers)
        return gs_fail(err, GS_BAD_USAGE, "--kafka-properties needs --brokers");
    gs_status status = gs_read_kerberos_options(arguments, err);
    return status == GS_OK && path ? read_properties(path, out, err) : status;
}

void gs_kafka_login_free(gs_kafka_options *options)
{
    for (size_t i = 0; i < options->properties.count; i++) {
        free((char *)options->properties.items[i].name);
        free((char *)options->properties.items[i].value);
    }
    free(options->properties.items);
}
