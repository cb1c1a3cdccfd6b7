/* A record's properties as keyword terms, for filters and for sorting. A field for each property
 * would let providers grow the mapping without end, and fail once two gave one name two types. So
 * all share a few fields, and each term starts with a hash of its property's name. Numbers and
 * times are written so that their terms are in their order.
 *
 * "values" has a term for each type as which an item of a property can be read, and a term that
 * says that the property has that type. A property that holds anything but a few short, plain
 * values is only marked as opaque: filters must look at its record. "order" has one term for each
 * property. */
#pragma once
#include "catalog/search/cql_tree.h"

enum {
    GS_MAX_VALUE_BYTES = 256
};

/* Lucene puts -0 below 0, so this never gives it. NULL for NaN. */
static inline json_t *gs_comparable_real(double number)
{
    return json_real(number + 0.0);
}

/* Sets the document's "values" and "order". */
void gs_properties_index(json_t *properties, json_t *document);
json_t *gs_properties_order_mapping(void);

/* ---- For filters. Each of these gives a JSON string. ---- */

typedef enum {
    GS_IN_OWN_FIELD, /* and so not in "values" */
    GS_AS_NUMBER = 'n',
    GS_AS_TEXT = 's',
    GS_AS_FOLDED_TEXT = 'f',
    GS_AS_TIME = 't',
} gs_value_form;

/* Whether a number or a text has a term that compares exactly as it does. */
bool gs_value_is_plain(const json_t *value);

/* With no `value`, it is what all the terms of that form start with. A time is in microseconds. */
json_t *gs_value_term(const char *property, gs_value_form form, const json_t *value);

/* The first term that comes after all those of that form. */
json_t *gs_value_terms_end(const char *property, gs_value_form form);

json_t *gs_has_form_term(const char *property, gs_value_form form);

/* An array of the terms of which a record has one if the property is opaque there. */
json_t *gs_opaque_terms(const char *property);

/* ---- For sorting ---- */

/* An item of a search's "sort", in the order of gs_cql_append_sort_key. `owner` is the field that
 * names a record's collection, and `hidden` has those that the viewer may not see as its keys. */
json_t *gs_property_sort(const char *property, bool is_descending, const char *owner,
                         json_t *hidden);
