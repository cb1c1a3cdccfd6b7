#include "io/transcoder.h"

#include <errno.h>
#include <iconv.h>

enum {

    MAX_GROWTH = 4,       /* a character takes at least one byte, and at most four in UTF-8 */
    HELD_BACK_BYTES = 16, /* for a letter that iconv keeps, in case an accent follows */
};

struct gs_transcoder {
    iconv_t converter;
    const char *encoding;
    size_t line_breaks;
};

gs_status gs_transcoder_new(const char *encoding, gs_transcoder **out, gs_error *err)
{
    /* To iconv, "" is the locale's encoding, and what follows a slash is an instruction. */
    iconv_t converter = *encoding && !strchr(encoding, '/') ? iconv_open("UTF-8", encoding) : NULL;
    if (!converter || (intptr_t)converter == -1)
        return gs_fail(err, GS_BAD_CONFIG,
                       "unknown encoding \"%s\"; use a name that iconv knows, such as "
                       "windows-1252, windows-1251, GBK or UTF-16",
                       encoding);
    *out = gs_alloc(1, sizeof **out);
    **out = (gs_transcoder){.converter = converter, .encoding = encoding};
    return GS_OK;
}

void gs_transcoder_free(gs_transcoder *transcoder)
{
    if (transcoder)
        iconv_close(transcoder->converter);
    free(transcoder);
}

gs_status gs_encoding_check(const char *encoding, gs_error *err)
{
    gs_transcoder *transcoder = NULL;
    gs_status status = gs_transcoder_new(encoding, &transcoder, err);
    gs_transcoder_free(transcoder);
    return status;
}

gs_status gs_transcode(gs_transcoder *transcoder, gs_buffer *in, bool at_end, gs_buffer *out,
                       gs_error *err)
{
    size_t left = in->size, room = MAX_GROWTH * left + HELD_BACK_BYTES;
    gs_buffer_reserve(out, room);
    char *from = gs_buffer_text(in), *start = out->data + out->size, *to = start;
    bool is_whole = iconv(transcoder->converter, &from, &left, &to, &room) != (size_t)-1;
    bool is_sound = is_whole || (errno == EINVAL && !at_end);
    if (at_end)
        iconv(transcoder->converter, NULL, NULL, &to, &room);
    out->size += (size_t)(to - start);
    for (; start < to; start++)
        transcoder->line_breaks += *start == '\n';
    memmove(in->data, from, left);
    in->size = left;
    return is_sound ? GS_OK
                    : gs_fail(err, GS_BAD_INPUT,
                              "line %zu: the text is not %s; name the encoding that the file has",
                              transcoder->line_breaks + 1, transcoder->encoding);
}
