#include "cli/quoting.h"

#include "core/text.h"

/* YAML also breaks lines at three characters beyond ASCII. */
void gs_append_quoted(gs_buffer *out, const char *text)
{
    static const char *const escapes[][2] = {
        {"\"", "\\\""},      {"\\", "\\\\"},    {"${", "$${"},
        {"\xC2\x85", "\\N"}, {"\u2028", "\\L"}, {"\u2029", "\\P"},
    };
    gs_buffer_printf(out, "\"");
    while (*text) {
        size_t i = 0;
        while (i < GS_COUNT(escapes) && !gs_text_starts_with(text, escapes[i][0]))
            i++;
        if (i < GS_COUNT(escapes)) {
            gs_buffer_printf(out, "%s", escapes[i][1]);
            text += strlen(escapes[i][0]);
        } else {
            uint8_t byte = (uint8_t)*text++;
            gs_buffer_printf(out, byte < ' ' || byte == 0x7F ? "\\x%02X" : "%c", byte);
        }
    }
    gs_buffer_printf(out, "\"");
}
