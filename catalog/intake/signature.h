/* A provider's secret is also an Ed25519 private key. Only the public key is stored. */
#pragma once
#include "core/buffer.h"

enum {
    GS_SECRET_BYTES = 32
};

/* In hexadecimal. The caller frees it. */
char *gs_public_key_of(const unsigned char secret[GS_SECRET_BYTES]);

/* The key and the signature are in hexadecimal. */
bool gs_signature_holds(const char *public_key, const char *signature, gs_bytes text);
