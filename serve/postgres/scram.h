/* The server's side of SCRAM-SHA-256 (RFC 5802 and RFC 7677), without channel binding. OpenSSL does
 * the cryptography. */
#pragma once
#include "core/buffer.h"

#define GS_SCRAM_MECHANISM "SCRAM-SHA-256"

enum {
    GS_SCRAM_KEY_BYTES = 32,
    GS_SCRAM_SALT_BYTES = 16,
};

typedef struct {
    unsigned char salt[GS_SCRAM_SALT_BYTES];
    unsigned char stored_key[GS_SCRAM_KEY_BYTES], server_key[GS_SCRAM_KEY_BYTES];
} gs_scram_verifier;

/* The salt depends on the user and on `seed` alone, so it does not show whether the user exists. No
 * proof matches the verifier of a NULL password. */
gs_scram_verifier gs_scram_verifier_of(gs_bytes seed, const char *user, const char *password);

/* One exchange. Set `verifier`, and zero the rest. */
typedef struct {
    gs_scram_verifier verifier;
    gs_buffer transcript;  /* the RFC's AuthMessage */
    gs_buffer final_start; /* what the client's last message must have before its proof */
} gs_scram;

/* Each appends the answer to one of the client's two messages, or is false. */
bool gs_scram_challenge(gs_scram *scram, const char *client_first, gs_buffer *out);
bool gs_scram_verify(gs_scram *scram, const char *client_final, gs_buffer *out);

void gs_scram_free(gs_scram *scram);

/* From the system's source of secrets. */
void gs_secret_fill(void *out, size_t size);
