/* ICU's regular expressions follow Java's, in which Kafka's users write theirs. POSIX's would take
 * \d for the letter d. */
#include "ingest/source/kafka/topic_patterns.h"

#include "core/clock.h"
#include "core/log.h"
#include "io/kafka/admin.h"
#include "io/kafka/group.h"

#include <unicode/uregex.h>

gs_status gs_topic_pattern_check(const char *pattern, gs_error *err)
{
    UErrorCode code = U_ZERO_ERROR;
    uregex_close(uregex_openC(pattern, 0, NULL, &code));
    return U_SUCCESS(code) ? GS_OK
                           : gs_fail(err, GS_BAD_CONFIG, "this is not a regular expression (%s)",
                                     u_errorName(code));
}

static bool matches(const char *pattern, const char *topic)
{
    UErrorCode code = U_ZERO_ERROR;
    URegularExpression *expression = uregex_openC(pattern, 0, NULL, &code);
    UText *text = utext_openUTF8(NULL, topic, -1, &code);
    uregex_setUText(expression, text, &code);
    bool found = uregex_lookingAt(expression, 0, &code);
    uregex_close(expression);
    utext_close(text);
    return found;
}

static bool is_covered(const gs_strings *wanted, const char *topic)
{
    for (size_t i = 0; i < wanted->count; i++)
        if (gs_topic_is_pattern(wanted->items[i]) ? matches(wanted->items[i], topic)
                                                  : strcmp(wanted->items[i], topic) == 0)
            return true;
    return false;
}

bool gs_source_takes_topic(const gs_source_options *source, const char *topic)
{
    return gs_strings_contain(&source->topics, topic) ||
           (is_covered(&source->topics, topic) && !is_covered(&source->never_matched, topic));
}

static const char *first_pattern(const gs_source_options *source)
{
    for (size_t i = 0; i < source->topics.count; i++)
        if (gs_topic_is_pattern(source->topics.items[i]))
            return source->topics.items[i];
    return NULL;
}

gs_status gs_topics_find(const gs_source_options *source, rd_kafka_t *client, gs_strings *out,
                         gs_error *err)
{
    gs_strings_free(out);
    for (size_t i = 0; i < source->topics.count; i++)
        if (!gs_topic_is_pattern(source->topics.items[i]))
            gs_strings_add(out, source->topics.items[i]);
    const char *pattern = first_pattern(source);
    if (!pattern)
        return GS_OK;
    gs_strings all = {0};
    gs_status status = gs_kafka_list_topics(client, &all, err);
    for (size_t i = 0; i < all.count; i++)
        if (gs_source_takes_topic(source, all.items[i]) && !gs_strings_contain(out, all.items[i]))
            gs_strings_add(out, all.items[i]);
    gs_strings_free(&all);
    if (status == GS_OK && out->count == 0)
        return gs_fail(err, GS_NOT_FOUND, "no Kafka topic matches \"%s\"", pattern);
    return status;
}

gs_status gs_topics_connect_and_find(const gs_source_options *source, gs_strings *out,
                                     gs_error *err)
{
    rd_kafka_t *client = NULL;
    gs_status status =
        first_pattern(source) ? gs_kafka_connect(&source->kafka, &client, err) : GS_OK;
    if (status == GS_OK)
        status = gs_topics_find(source, client, out, err);
    gs_kafka_close(client);
    return status;
}

/* Logs those of `some` that `others` lacks, and says whether there were any. */
static bool report_extra(const gs_strings *some, const gs_strings *others, gs_log_level level,
                         const char *news)
{
    bool found = false;
    for (size_t i = 0; i < some->count; i++) {
        if (!gs_strings_contain(others, some->items[i])) {
            gs_log(level, "Kafka topic \"%s\" %s", some->items[i], news);
            found = true;
        }
    }
    return found;
}

static int64_t interval_ms(const gs_kafka_options *kafka)
{
    const char *chosen = gs_kafka_property_value(kafka, GS_METADATA_REFRESH_PROPERTY);
    int64_t chosen_ms = chosen ? strtoll(chosen, NULL, 10) : 0;
    return chosen_ms > 0 ? chosen_ms : strtoll(GS_METADATA_REFRESH_MS, NULL, 10);
}

bool gs_topic_watch_sees_change(gs_topic_watch *watch, const gs_strings *topics)
{
    const gs_source_options *source = watch->source;
    if (!first_pattern(source) || gs_monotonic_ms() < watch->next_look_ms)
        return false;
    gs_error err; /* the source reports an outage itself */
    gs_strings now = {0};
    gs_status status =
        watch->client ? GS_OK : gs_kafka_connect(&source->kafka, &watch->client, &err);
    if (status == GS_OK)
        status = gs_topics_find(source, watch->client, &now, &err);
    bool has_changed = false;
    if (status == GS_OK || status == GS_NOT_FOUND) {
        has_changed |= report_extra(&now, topics, GS_LOG_INFO, "is new, and will be read too");
        has_changed |= report_extra(topics, &now, GS_LOG_WARNING,
                                    "is gone, along with any records that were not read yet");
    }
    gs_strings_free(&now);
    watch->next_look_ms = gs_monotonic_ms() + interval_ms(&source->kafka);
    return has_changed;
}

void gs_topic_watch_close(gs_topic_watch *watch)
{
    gs_kafka_close(watch->client);
    watch->client = NULL;
}
