/* Names that every reader of a table accepts. Iceberg's Java library wants whole dotted paths to be
 * unique without regard to case in any script, and a Hive Metastore wants names of up to 767
 * characters that differ by more than the spaces around them. A field that breaks one of these
 * rules is stored under an alias, which depends on nothing but its name, so all workers find it
 * again. */
#pragma once
#include "core/batch.h"

/* The one of `columns` that stores the field `name`, which is one of `fields`; NULL if none does.
 * `next` is as for gs_columns_find_next. */
gs_column *gs_column_of_field(const gs_columns *columns, const gs_columns *fields, const char *name,
                              size_t *next);

/* Renames each new column or member (its field id is 0) that needs an alias. */
void gs_column_names_make_legal(gs_schema *schema);
