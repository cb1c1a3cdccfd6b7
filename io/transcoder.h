/* Converts text that arrives in pieces from a named encoding to UTF-8, with iconv. */
#pragma once
#include "core/buffer.h"

/* How a message about text that is not UTF-8 ends. */
#define GS_ENCODING_ADVICE                                                                       \
    "save the file as UTF-8, or name its encoding, such as windows-1252, in source.encoding or " \
    "the \"encoding\" of that layer, cell list or file"

/* GS_BAD_CONFIG if iconv does not know it. */
gs_status gs_encoding_check(const char *encoding, gs_error *err);

typedef struct gs_transcoder gs_transcoder;

/* Borrows `encoding`. */
gs_status gs_transcoder_new(const char *encoding, gs_transcoder **out, gs_error *err);
void gs_transcoder_free(gs_transcoder *transcoder);

/* Appends the whole characters of `in` to `out`, and leaves in `in` the start of one that is cut.
 * GS_BAD_INPUT, with the line, if the text is not in the encoding. */
gs_status gs_transcode(gs_transcoder *transcoder, gs_buffer *in, bool at_end, gs_buffer *out,
                       gs_error *err);
