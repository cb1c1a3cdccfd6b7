/* Reads a metadata file that is named on the command line. */
#pragma once
#include "core/buffer.h"

/* Appends a file of metadata, or for "-" standard input. Stops once it is past the converter's
 * limit, which the converter then reports. */
gs_status gs_read_document(const char *path, gs_buffer *out, gs_error *err);
