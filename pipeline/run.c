/* A run is one flow, from the source to the table, or two: from the source to the exchange, and
 * from the exchange to the table. */
#include "core/log.h"
#include "core/thread.h"
#include "ingest/source/files/source.h"
#include "ingest/source/iceberg/source.h"
#include "ingest/source/kafka/topic_start.h"
#include "pipeline/config/recorded.h"
#include "pipeline/exchange/mode.h"
#include "pipeline/exchange/receiver.h"
#include "pipeline/exchange/sender.h"
#include "pipeline/run_parts.h"

#include <inttypes.h>

/* librdkafka keeps some 400 bytes for each, which should stay in the cache until they are freed. */
enum {
    MESSAGES_PER_READ = 2048
};

gs_run_progress gs_run_progress_of(const gs_run *run)
{
    const gs_reject_watch *seen = &run->reject_watch;
    return (gs_run_progress){seen->events + seen->rejects + seen->skipped, run->lag.backlog,
                             gs_sink_committed(run->sink),
                             run->feed ? gs_feed_shortened_count(run->feed) : 0};
}

static void show_progress(const gs_run *run)
{
    gs_run_progress progress = gs_run_progress_of(run);
    run->options.on_progress(run->options.context, &progress);
}

/* Later configs must agree with the recorded one, so a mistaken one must not get on record. That is
 * why this waits until the topics have been found, or the files' columns checked by a seek. */
static gs_status record_config(gs_run *run, gs_error *err)
{
    if (run->has_recorded_config)
        return GS_OK;
    gs_status status = gs_table_config_commit(&run->events, false, err);
    run->requirements.config_revision = gs_config_revision(run->events.table);
    run->has_recorded_config = status == GS_OK;
    return status;
}

static gs_status after_seek(void *context, gs_error *err)
{
    gs_run *run = context;
    gs_first_records_drop(&run->first_records);
    return record_config(run, err);
}

/* Files are decoded as they are read. No row may be stored by a unit that is not on record. */
static gs_status commit_time_units(void *context, gs_error *err)
{
    gs_run *run = context;
    return gs_time_units_commit(gs_mapping_time_units(run->mapping), run->events.table, err);
}

static bool is_running(void *context)
{
    const gs_run *run = context;
    return !*run->options.stop && !run->has_failed && !run->has_other_topics &&
           !gs_rollups_are_refused(run->rollups);
}

static bool heartbeat(void *context)
{
    gs_run *run = context;
    gs_error reported_later;
    show_progress(run);
    if (!run->options.source.until_end && is_running(run))
        run->has_other_topics = gs_topic_watch_sees_change(&run->topic_watch, &run->topics);
    return is_running(run) && gs_reference_check(run->stages.reference, &reported_later) == GS_OK;
}

static gs_kafka_source_options kafka_options(const gs_run *run)
{
    const gs_source_options *source = &run->settings->source;
    return (gs_kafka_source_options){
        .kafka = &source->kafka,
        .group = run->group,
        .topics = &run->topics,
        .flags = run->options.source,
        .messages_per_read = MESSAGES_PER_READ,
        .wants_schema_ids = source->decoder.registry_url,
    };
}

/* Closes `source`. */
static gs_status read_source(gs_run *run, gs_source *source, gs_output *output, gs_error *err)
{
    run->stages.output = output;
    gs_flow flow = {
        .source = source,
        .stages = &run->stages,
        .wanted = GS_STAGE_DECODE | GS_STAGE_HASH | GS_STAGE_DEDUPLICATE | GS_STAGE_CHECK_REJECTS |
                  GS_STAGE_ENRICH | GS_STAGE_ROUTE | GS_STAGE_WRITE,
        .threads = run->stage_threads,
        .table = run->events.table,
        .exchange = run->requirements.exchange,
        .until_end = run->options.source.until_end,
        .lag = &run->lag,
        .after_seek = after_seek,
        .after_read = run->mapping ? commit_time_units : NULL,
        .heartbeat = heartbeat,
        .context = run,
    };
    gs_status status = gs_flow_run(&flow, err);
    source->close(source);
    return status == GS_OK ? gs_reference_check(run->stages.reference, err) : status;
}

static gs_status run_directly(gs_run *run, gs_error *err)
{
    gs_source *source;
    if (gs_run_reads_kafka(run)) {
        gs_kafka_source_options options = kafka_options(run);
        gs_status status = gs_kafka_source_open(&options, &source, err);
        if (status != GS_OK)
            return status;
    } else if (gs_table_address_is_set(run->settings->source.iceberg)) {
        source = gs_iceberg_source_new(&run->settings->source, run->events.table, run->mapping,
                                       run->options.source);
    } else {
        source = gs_file_source_new(&run->settings->source, run->events.table, run->mapping,
                                    run->options.source);
    }
    return read_source(run, source, gs_sink_output(run->sink, source, &run->requirements), err);
}

static gs_status receive(gs_run *run, gs_exchange *exchange, gs_error *err)
{
    gs_source *source;
    gs_status status = gs_receiver_open(exchange, run->options.source.skip_gaps, &source, err);
    if (status != GS_OK)
        return status;
    gs_flow flow = {
        .source = source,
        .stages = &(gs_stages){.output = gs_sink_output(run->sink, source, &run->requirements)},
        .wanted = GS_STAGE_UNPACK | GS_STAGE_WRITE,
        .threads = run->stage_threads,
        .table = run->events.table,
        .exchange = exchange->record,
        .until_end = true,
        .lag = &(gs_source_lag){0}, /* the run reports only that of its source */
        .heartbeat = is_running,
        .context = run,
    };
    status = gs_flow_run(&flow, err);
    source->close(source);
    return status;
}

typedef struct {
    gs_run *run;
    gs_exchange *exchange;
    gs_status status;
    gs_error err;
} receiver_job;

static void *run_receiver(void *context)
{
    receiver_job *job = context;
    job->status = receive(job->run, job->exchange, &job->err);
    if (job->status != GS_OK)
        job->run->has_failed = true;
    return NULL;
}

static gs_status run_with_exchange(gs_run *run, gs_exchange *exchange, gs_error *err)
{
    receiver_job job = {run, .exchange = exchange};
    gs_thread thread;
    if (gs_thread_start(&thread, run_receiver, &job, err) != GS_OK)
        return GS_FAILED;
    gs_source *source;
    gs_output *output;
    gs_saved_offsets *saved =
        gs_saved_offsets_new(run->events.table, exchange, run->requirements.config_revision);
    gs_status status = gs_exchange_source_open(exchange, kafka_options(run), run->stages.balancer,
                                               saved, run->feed_conformer, &source, &output, err);
    if (status == GS_OK)
        status = read_source(run, source, output, err);
    if (status == GS_OK)
        exchange->has_sent_all = true;
    else
        run->has_failed = true;
    gs_thread_join(&thread);
    if (status == GS_OK) {
        *err = job.err;
        status = job.status;
    }
    if (status == GS_OK && is_running(run))
        status = gs_saved_offsets_save(saved, err);
    gs_saved_offsets_free(saved);
    return status;
}

static gs_status drain(gs_run *run, gs_exchange *exchange, gs_error *err)
{
    gs_log(GS_LOG_INFO, "draining the exchange %s, since the config has changed",
           exchange->rows.name);
    exchange->has_sent_all = true;
    gs_status status = receive(run, exchange, err);
    if (status == GS_OK && is_running(run))
        return gs_mode_end_exchange(run->events.table, exchange, err);
    /* Another worker may have finished first. */
    return status == GS_CONFLICT ? GS_OK : status;
}

/* Takes the table one step towards the config's mode, or runs if it is there. */
static gs_status run_or_change_mode(gs_run *run, gs_exchange *exchange, bool *has_run,
                                    gs_error *err)
{
    *has_run =
        exchange ? gs_mode_suits(exchange, run->group.name) : !run->settings->exchange.is_enabled;
    if (*has_run)
        return exchange ? run_with_exchange(run, exchange, err) : run_directly(run, err);
    if (!exchange)
        return gs_mode_begin_exchange(run->events.table, run->settings, run->group.name, err);
    return exchange->is_draining ? drain(run, exchange, err)
                                 : gs_mode_begin_draining(run->events.table, exchange, err);
}

static gs_status read_mode(gs_run *run, gs_exchange **out, gs_error *err)
{
    gs_checkpoint *checkpoint;
    gs_status status = gs_table_refresh(run->events.table, err);
    if (status == GS_OK)
        status = gs_table_refresh(run->stages.table, err);
    if (status == GS_OK)
        status = gs_checkpoint_read(run->events.table, &checkpoint, err);
    if (status != GS_OK)
        return status;
    run->stages.overlap = gs_overlap_new(run->stages.table, &run->topics, checkpoint);
    status = gs_exchange_open(run->settings, checkpoint, out, err);
    run->requirements.exchange = *out ? (*out)->record : NULL;
    gs_checkpoint_free(checkpoint);
    return status;
}

static gs_status run_in_present_mode(gs_run *run, bool *has_run, gs_error *err)
{
    gs_exchange *exchange = NULL;
    gs_status status = read_mode(run, &exchange, err);
    if (status == GS_OK)
        status = run_or_change_mode(run, exchange, has_run, err);
    if (status != GS_OK && exchange && !*run->options.stop) {
        status = gs_mode_recover(run->events.table, exchange, status, err);
        *has_run = run->has_failed = false;
    }
    gs_exchange_close(exchange);
    gs_overlap_free(run->stages.overlap);
    run->stages.overlap = NULL;
    return status;
}

static gs_status prepare_topics(gs_run *run, gs_error *err)
{
    const gs_source_options *source = &run->settings->source;
    const gs_run_options *options = &run->options;
    gs_status status = gs_topic_starts_commit(run->events.table, source, options->source.until_end,
                                              options->stop, &run->topics, err);
    if (status == GS_OK)
        status = gs_table_group_claim(&run->group, &source->kafka, &run->topics,
                                      options->source.until_end, options->stop, err);
    if (status == GS_OK)
        status = record_config(run, err);
    return status == GS_UNAVAILABLE && *options->stop ? GS_OK : status;
}

static gs_status run_with_present_topics(gs_run *run, gs_error *err)
{
    run->has_other_topics = false;
    gs_status status = gs_run_reads_kafka(run) ? prepare_topics(run, err) : GS_OK;
    for (bool has_run = false; status == GS_OK && !has_run && is_running(run);)
        status = run_in_present_mode(run, &has_run, err);
    return status;
}

gs_status gs_run_execute(gs_run *run, gs_error *err)
{
    const gs_settings *settings = run->settings;
    gs_upkeep_thread_options upkeep = {&settings->upkeep, gs_maintain_events, settings,
                                       run->options.stop, &run->lag.is_behind};
    gs_status status = gs_upkeep_thread_start(upkeep, &run->upkeep_thread, err);
    for (bool is_due = true; status == GS_OK && is_due; is_due = run->has_other_topics)
        status = run_with_present_topics(run, err);
    gs_reject_watch_finish(&run->reject_watch);
    show_progress(run);
    bool finishes = status == GS_OK && (is_running(run) || gs_rollups_are_refused(run->rollups));
    return finishes ? gs_rollups_finish(run->rollups, err) : status;
}

void gs_run_log_findings(const gs_run *run)
{
    gs_stage_states_log_findings(run->stages.states, run->mapping);
    uint64_t shortened = gs_run_progress_of(run).feed_shortened;
    if (shortened > 0)
        gs_log(GS_LOG_WARNING,
               "feed: %" PRIu64 " messages were too large, and went without their largest values",
               shortened);
}
