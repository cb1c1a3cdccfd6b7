/* Every file that a table still uses, for orphan cleanup, which deletes the others. Neither expiry
 * nor a removal deletes a file, since a reader may have it open. */
#pragma once
#include "table/table.h"

typedef gs_strings gs_referenced_files; /* in order of file name, as the table spells them */

/* Finds the manifest lists, manifests, data files, delete files and statistics of every snapshot
 * that is kept, and the versions that a metastore's table remembers. A commit that is under way, or
 * later than the handle's version, is not seen. */
gs_status gs_referenced_files_find(const gs_table *table, gs_referenced_files *out, gs_error *err);

/* Goes by the file's name alone, because engines spell one folder in several ways. It is also true
 * of a folder's versions and hint, which commits look after, and of a used file's checksum. */
bool gs_referenced_files_include(const gs_referenced_files *files, const char *path);
