/* Maps decoded records, with the user's field names, to events with the table's column names. */
#pragma once
#include "ingest/envelope/envelope.h"
#include "ingest/mapping/time.h"
#include "ingest/transform/transform.h"

typedef struct {
    char *column;
    gs_type type;           /* GS_NULL unless declared */
    double lowest, highest; /* a number outside becomes null; infinite unless declared */
    gs_strings missing;     /* this column's own markers for "no value" */
} gs_field_rule;

bool gs_field_rule_has_range(const gs_field_rule *rule);

/* As the position's field, says that the events have none. */
#define GS_NO_POSITION "none"

/* Zeroed, it finds the time and the position by their usual names. */
typedef struct {
    gs_envelope envelope;           /* is opened first */
    bool detects_envelope;          /* from the first records, in its place */
    gs_transform_options transform; /* comes next, and the rest is about its result */
    char *time, *longitude, *latitude, *height;
    char *position;           /* whole points, in place of `longitude` and `latitude` */
    bool keeps_zero_position; /* otherwise 0,0 is no position */
    bool has_cell_sites;      /* enrichment can give an event its cell's position */
    gs_strings cell;          /* one column, or the parts of a composite key */
    gs_time_options times;
    char *constant_time; /* for input that has no time */
    double scale;        /* degrees to a unit, or units to a degree if over 360; 0 for 1 */
    gs_strings missing;  /* what stands for "no value", besides the usual words */
    GS_LIST(gs_field_rule) rules;
    gs_strings reserved; /* columns that enrichment will add, which an input must not take */
} gs_mapping_options;

typedef struct gs_mapping gs_mapping;

/* Borrows `options`. A mapping belongs to one thread at a time. */
gs_status gs_mapping_new(const gs_mapping_options *options, gs_mapping **out, gs_error *err);
void gs_mapping_free(gs_mapping *mapping);

/* For a mapping that joins a stream whose first records another has checked, and warned about. */
void gs_mapping_skip_first_checks(gs_mapping *mapping);

gs_envelope gs_mapping_envelope(const gs_mapping *mapping);

/* gs_envelope_open and gs_envelope_payload_schema, for the mapping's envelope. The checks and the
 * survey below take what these give. */
void gs_mapping_open_envelopes(gs_mapping *mapping, gs_records *records, gs_decoded_batch *out,
                               gs_payload_visitor *visit, void *context);
gs_status gs_mapping_payload_schema(gs_mapping *mapping, const gs_schema *records, gs_schema *out,
                                    gs_error *err);

/* gs_mapping_check of the payloads of records that declare their columns. */
gs_status gs_mapping_check_records(gs_mapping *mapping, const gs_schema *records, gs_error *err);

/* For the rows of one file, which has `schema` and may declare its `geometry` column and that
 * column's CRS. The column gives the position unless the settings or the usual names give another.
 * `crs` overrules `geometry_crs`, and holds for any position. All may be NULL. */
gs_status gs_mapping_set_geometry(gs_mapping *mapping, const gs_schema *schema,
                                  const char *geometry, const char *geometry_crs, const char *crs,
                                  gs_error *err);

/* GS_BAD_CONFIG, naming the setting and the columns there are, if records with these columns could
 * never become events. */
gs_status gs_mapping_check(const gs_mapping *mapping, const gs_schema *schema, gs_error *err);

/* Consumes `records->rows` and adds each row to `out`, as an event, a reject or a count. Events
 * have event_time, longitude, latitude (both null, or both possible), cell_id and height where
 * configured, source, source_partition, source_offset, and then the other fields. */
void gs_mapping_apply(gs_mapping *mapping, gs_records *records, gs_decoded_batch *out);

/* Its two halves after the envelope, for a caller that needs the rows in between. */
gs_transform *gs_mapping_transform(const gs_mapping *mapping);
void gs_mapping_make_events(gs_mapping *mapping, gs_records *records, gs_decoded_batch *out);

/* The units of its numeric times, for gs_time_units_load and gs_time_units_commit. */
gs_time_units *gs_mapping_time_units(gs_mapping *mapping);

/* The fields that played each role in the first rows that had them, or "". */
typedef struct {
    char time[128], longitude[128], latitude[128]; /* the last two are the same for whole points */
    const char *time_unit;                         /* as gs_time_reader_sole_unit gives it */
} gs_role_fields;

gs_role_fields gs_mapping_role_fields(const gs_mapping *mapping);

/* How many values have become null for lying outside the range of `options->rules.items[rule]`. */
uint64_t gs_mapping_out_of_range(const gs_mapping *mapping, size_t rule);

/* Adds to `rows`, as columns, the mapped fields that lie inside JSON objects, so that a check sees
 * them. gs_mapping_apply does this itself. */
void gs_mapping_expose(const gs_mapping *mapping, gs_batch *rows);

/* GS_BAD_CONFIG if the transform or a rule names a column that `schema` lacks, or a rule can have
 * no effect on it. Apart from gs_mapping_check, because neither need apply to every file or every
 * version of a schema. */
gs_status gs_mapping_check_rules(const gs_mapping *mapping, const gs_schema *schema, gs_error *err);

/* gs_mapping_apply for the survey of a file: it counts nothing, lets a date such as 01/02/2024
 * pass, and notes in `dates` what the file says about their order. It forgets the order that was
 * set. */
void gs_mapping_survey(gs_mapping *mapping, gs_records *records, gs_date_evidence *dates,
                       gs_decoded_batch *out);
void gs_mapping_set_date_order(gs_mapping *mapping, gs_date_order order);
