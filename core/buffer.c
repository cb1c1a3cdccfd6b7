#include "core/buffer.h"

#include <stdarg.h>
#include <stdio.h>

int gs_bytes_compare(gs_bytes a, gs_bytes b)
{
    size_t shared = GS_MIN(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : GS_COMPARE(a.size, b.size);
}

void gs_buffer_reserve(gs_buffer *buffer, size_t size)
{
    if (buffer->data && size <= buffer->capacity - buffer->size)
        return;
    buffer->capacity = GS_MAX(buffer->size + size, 2 * buffer->capacity);
    buffer->data = gs_resize(buffer->data, buffer->capacity + GS_BUFFER_SLACK, 1);
}

void gs_buffer_printf(gs_buffer *buffer, const char *format, ...)
{
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    gs_buffer_reserve(buffer, 0);
    size_t room = buffer->capacity - buffer->size;
    int size = vsnprintf(buffer->data + buffer->size, room + 1, format, arguments);
    if (size > 0 && (size_t)size > room) {
        gs_buffer_reserve(buffer, (size_t)size);
        vsnprintf(buffer->data + buffer->size, (size_t)size + 1, format, again);
    }
    buffer->size += (size_t)GS_MAX(size, 0);
    va_end(again);
    va_end(arguments);
}

char *gs_buffer_text(gs_buffer *buffer)
{
    gs_buffer_reserve(buffer, 0);
    buffer->data[buffer->size] = '\0';
    return buffer->data;
}

void gs_buffer_free(gs_buffer *buffer)
{
    free(buffer->data);
    *buffer = (gs_buffer){0};
}
