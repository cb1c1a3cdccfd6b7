
#include "catalog/intake/checksum.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>

enum {
    KEY_BYTES = 32,
    SIGNATURE_BYTES = 64,
};

char *gs_public_key_of(const unsigned char secret[GS_SECRET_BYTES])
{
    EVP_PKEY *key = EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, secret, GS_SECRET_BYTES);
    unsigned char raw[KEY_BYTES];
    if (!key || EVP_PKEY_get_raw_public_key(key, raw, &(size_t){sizeof raw}) != 1)
        abort();
    EVP_PKEY_free(key);
    return gs_strdup(gs_in_hex(raw, sizeof raw).hex);
}

static bool read_hex(const char *hex, unsigned char *out, size_t size)
{
    return strlen(hex) == 2 * size && OPENSSL_hexstr2buf_ex(out, size, NULL, hex, '\0') == 1;
}

bool gs_signature_holds(const char *public_key, const char *signature, gs_bytes text)
{
    unsigned char raw_key[KEY_BYTES], raw_signature[SIGNATURE_BYTES];
    if (!read_hex(public_key, raw_key, sizeof raw_key) ||
        !read_hex(signature, raw_signature, sizeof raw_signature))
        return false;
    EVP_PKEY *key = EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL, raw_key, sizeof raw_key);
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    bool holds = EVP_DigestVerifyInit(context, NULL, NULL, NULL, key) == 1 &&
                 EVP_DigestVerify(context, raw_signature, sizeof raw_signature,
                                  (const unsigned char *)text.data, text.size) == 1;
    EVP_MD_CTX_free(context);
    EVP_PKEY_free(key);
    return holds;
}
