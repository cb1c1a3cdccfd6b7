/* Base64, in RFC 4648's standard alphabet with padding. */
#pragma once
#include "core/buffer.h"

void gs_base64_encode(gs_buffer *out, gs_bytes bytes);

/* Appends nothing, and is false, if `text` is not Base64. */
bool gs_base64_decode(gs_buffer *out, gs_bytes text);
