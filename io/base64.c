#include "io/base64.h"

#include <openssl/evp.h>

void gs_base64_encode(gs_buffer *out, gs_bytes bytes)
{
    unsigned char *text = gs_buffer_extend(out, (bytes.size + 2) / 3 * 4 + 1);
    EVP_EncodeBlock(text, (const unsigned char *)bytes.data, (int)bytes.size);
    out->size--; /* it ends with a NUL */
}

bool gs_base64_decode(gs_buffer *out, gs_bytes text)
{
    size_t start = out->size, room = text.size / 4 * 3;
    int size = EVP_DecodeBlock(gs_buffer_extend(out, room), (const unsigned char *)text.data,
                               (int)text.size);
    bool is_valid = text.size % 4 == 0 && size == (int)room;
    out->size = start + (is_valid ? room : 0);
    /* OpenSSL counts the padding as zero bytes. */
    for (size_t i = 1; is_valid && i <= 2 && i <= text.size && text.data[text.size - i] == '='; i++)
        out->size--;
    return is_valid;
}
