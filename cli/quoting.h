/* Users' names, quoted for a config or a terminal. */
#pragma once
#include "core/buffer.h"

/* Appends a YAML string on one line, which is safe both as a value and in a comment. */
void gs_append_quoted(gs_buffer *out, const char *text);
