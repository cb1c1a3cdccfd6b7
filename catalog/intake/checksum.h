/* Checksums of documents and files, such as SHA-256 and MD5, and providers' signatures. */
#pragma once
#include "core/buffer.h"

#include <stdio.h>

typedef struct {
    char hex[2 * 64 + 1];
} gs_hex_digest;

/* Of at most 64 bytes. */
gs_hex_digest gs_in_hex(const unsigned char *bytes, size_t size);

gs_hex_digest gs_sha256(gs_bytes data);

/* `algorithm` is such as "MD5" or "SHA-256". False if it is unknown, or the file unreadable. */
bool gs_digest_file(const char *algorithm, FILE *file, gs_hex_digest *out);

/* `checksum` is "sha256:HEX", or "sha-256=:BASE64:" as in a Content-Digest header. GS_BAD_INPUT if
 * `data` does not have that checksum. */
gs_status gs_checksum_verify(const char *checksum, gs_bytes data, gs_error *err);

/* A provider's secret is also an Ed25519 private key. Only the public key is stored. */
enum {
    GS_SECRET_BYTES = 32
};

/* In hexadecimal. The caller frees it. */
char *gs_public_key_of(const unsigned char secret[GS_SECRET_BYTES]);

/* The key and the signature are in hexadecimal. */
bool gs_signature_holds(const char *public_key, const char *signature, gs_bytes text);
