#include "serve/postgres/scram.h"

#include "core/text.h"
#include "io/base64.h"

#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

enum {
    ITERATIONS = 4096,
    NONCE_BYTES = 18,
    HEADER_SIZE = 3, /* of "n,,", or of "y,," from a client that could have bound the channel */
};

void gs_secret_fill(void *out, size_t size)
{
    if (RAND_bytes(out, (int)size) != 1)
        abort();
}

static void sign(const void *key, size_t key_size, gs_bytes text, unsigned char *out)
{
    if (!HMAC(EVP_sha256(), key, (int)key_size, (const unsigned char *)text.data, text.size, out,
              NULL))
        abort();
}

static void append_base64(gs_buffer *out, const void *data, size_t size)
{
    gs_base64_encode(out, (gs_bytes){data, size});
}

gs_scram_verifier gs_scram_verifier_of(gs_bytes seed, const char *user, const char *password)
{
    gs_scram_verifier verifier = {0};
    unsigned char salt[GS_SCRAM_KEY_BYTES], salted[GS_SCRAM_KEY_BYTES], key[GS_SCRAM_KEY_BYTES];
    sign(seed.data, seed.size, gs_bytes_of(user), salt);
    memcpy(verifier.salt, salt, sizeof verifier.salt);
    if (!password)
        return verifier;
    if (!PKCS5_PBKDF2_HMAC(password, (int)strlen(password), verifier.salt, sizeof verifier.salt,
                           ITERATIONS, EVP_sha256(), sizeof salted, salted))
        abort();
    sign(salted, sizeof salted, gs_bytes_of("Client Key"), key);
    SHA256(key, sizeof key, verifier.stored_key);
    sign(salted, sizeof salted, gs_bytes_of("Server Key"), verifier.server_key);
    return verifier;
}

bool gs_scram_challenge(gs_scram *scram, const char *client_first, gs_buffer *out)
{
    const char *nonce = strstr(client_first, ",r=");
    if (!nonce ||
        !(gs_text_starts_with(client_first, "n,,n=") || gs_text_starts_with(client_first, "y,,n=")))
        return false;
    unsigned char own_nonce[NONCE_BYTES];
    gs_secret_fill(own_nonce, sizeof own_nonce);
    size_t start = out->size;
    gs_buffer_append(out, nonce + 1, strcspn(nonce + 1, ","));
    append_base64(out, own_nonce, sizeof own_nonce);

    gs_buffer_printf(&scram->final_start, "c=");
    append_base64(&scram->final_start, client_first, HEADER_SIZE);
    gs_buffer_printf(&scram->final_start, ",%s", gs_buffer_text(out) + start);

    gs_buffer_printf(out, ",s=");
    append_base64(out, scram->verifier.salt, sizeof scram->verifier.salt);
    gs_buffer_printf(out, ",i=%d", ITERATIONS);
    gs_buffer_printf(&scram->transcript, "%s,%s,%s", client_first + HEADER_SIZE,
                     gs_buffer_text(out) + start, gs_buffer_text(&scram->final_start));
    return true;
}

/* The proof is the client's key, masked by a signature that we can make too. */
static bool is_proof(const gs_scram *scram, gs_bytes proof)
{
    unsigned char key[GS_SCRAM_KEY_BYTES], digest[GS_SCRAM_KEY_BYTES];
    if (proof.size != sizeof key)
        return false;
    sign(scram->verifier.stored_key, sizeof key, gs_buffer_bytes(&scram->transcript), key);
    for (size_t i = 0; i < sizeof key; i++)
        key[i] ^= (unsigned char)proof.data[i];
    SHA256(key, sizeof key, digest);
    return CRYPTO_memcmp(digest, scram->verifier.stored_key, sizeof digest) == 0;
}

bool gs_scram_verify(gs_scram *scram, const char *client_final, gs_buffer *out)
{
    gs_buffer proof = {0};
    gs_buffer_printf(&scram->final_start, ",p=");
    bool is_proved =
        gs_text_starts_with(client_final, gs_buffer_text(&scram->final_start)) &&
        gs_base64_decode(&proof, gs_bytes_of(client_final + scram->final_start.size)) &&
        is_proof(scram, gs_buffer_bytes(&proof));
    gs_buffer_free(&proof);
    if (!is_proved)
        return false;
    unsigned char signature[GS_SCRAM_KEY_BYTES];
    sign(scram->verifier.server_key, sizeof signature, gs_buffer_bytes(&scram->transcript),
         signature);
    gs_buffer_printf(out, "v=");
    append_base64(out, signature, sizeof signature);
    return true;
}

void gs_scram_free(gs_scram *scram)
{
    gs_buffer_free(&scram->transcript);
    gs_buffer_free(&scram->final_start);
}
