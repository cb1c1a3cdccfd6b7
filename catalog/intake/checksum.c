#include "catalog/intake/checksum.h"

#include <openssl/evp.h>
#include <strings.h>

typedef struct {
    unsigned char bytes[EVP_MAX_MD_SIZE];
    unsigned size;
} raw_digest;

gs_hex_digest gs_in_hex(const unsigned char *bytes, size_t size)
{
    gs_hex_digest digest = {0};
    for (size_t i = 0; i < size; i++)
        snprintf(digest.hex + 2 * i, 3, "%02x", bytes[i]);
    return digest;
}

static raw_digest digest_of(const EVP_MD *method, gs_bytes data)
{
    raw_digest raw = {0};
    EVP_Digest(data.data, data.size, raw.bytes, &raw.size, method, NULL);
    return raw;
}

gs_hex_digest gs_sha256(gs_bytes data)
{
    raw_digest raw = digest_of(EVP_sha256(), data);
    return gs_in_hex(raw.bytes, raw.size);
}

bool gs_digest_file(const char *algorithm, FILE *file, gs_hex_digest *out)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    char block[1 << 16];
    raw_digest raw = {0};
    bool is_known = EVP_DigestInit(context, EVP_get_digestbyname(algorithm));
    while (is_known && !feof(file) && !ferror(file))
        EVP_DigestUpdate(context, block, fread(block, 1, sizeof block, file));
    if (is_known)
        EVP_DigestFinal(context, raw.bytes, &raw.size);
    EVP_MD_CTX_free(context);
    *out = gs_in_hex(raw.bytes, raw.size);
    return is_known && !ferror(file);
}

gs_status gs_checksum_verify(const char *checksum, gs_bytes data, gs_error *err)
{
    size_t name_size = strcspn(checksum, ":=");
    char *name = gs_strndup(checksum, name_size);
    const EVP_MD *method = EVP_get_digestbyname(name);
    free(name);
    if (!method || !checksum[name_size])
        return gs_fail(err, GS_BAD_INPUT, "its checksum must be written as sha256:HEX, or md5:HEX");

    raw_digest raw = digest_of(method, data);
    gs_hex_digest actual = gs_in_hex(raw.bytes, raw.size);
    const char *value = checksum + name_size + 1;
    char base64[2 * EVP_MAX_MD_SIZE];
    size_t size = (size_t)EVP_EncodeBlock((unsigned char *)base64, raw.bytes, (int)raw.size);
    if (*value == ':' ? strncmp(value + 1, base64, size) == 0 : strcasecmp(value, actual.hex) == 0)
        return GS_OK;
    return gs_fail(err, GS_BAD_INPUT, "its checksum is %.*s:%s, not the one stated", (int)name_size,
                   checksum, actual.hex);
}
