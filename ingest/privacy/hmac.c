#include "ingest/privacy/hmac.h"

#include <endian.h>
/* The EVP interface, which replaces these functions, has no call for a single block. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/crypto.h>
#include <openssl/sha.h>

enum {
    GROUP_TEXTS = 32,
    INNER_PAD = 0x36,
    OUTER_PAD = 0x5c,
    END_MARK = 0x80,
    /* A last block also holds the end mark and a 64-bit length. */
    LONGEST_TAIL = SHA256_CBLOCK - 1 - sizeof(uint64_t),
};

struct gs_hmac {
    SHA256_CTX inner, outer; /* each after its block of the padded key */
};

typedef struct {
    unsigned char bytes[SHA256_CBLOCK];
} block;

static void hash_key(SHA256_CTX *state, block key, unsigned char pad)
{
    for (size_t i = 0; i < sizeof key; i++)
        key.bytes[i] ^= pad;
    SHA256_Init(state);
    SHA256_Transform(state, key.bytes);
    OPENSSL_cleanse(&key, sizeof key);
}

gs_hmac *gs_hmac_new(gs_bytes key)
{
    block padded = {0};
    if (key.size > sizeof padded)
        SHA256((const unsigned char *)key.data, key.size, padded.bytes);
    else
        memcpy(padded.bytes, key.data, key.size);
    gs_hmac *hmac = gs_alloc(1, sizeof *hmac);
    hash_key(&hmac->inner, padded, INNER_PAD);
    hash_key(&hmac->outer, padded, OUTER_PAD);
    OPENSSL_cleanse(&padded, sizeof padded);
    return hmac;
}

void gs_hmac_free(gs_hmac *hmac)
{
    if (hmac)
        OPENSSL_cleanse(hmac, sizeof *hmac);
    free(hmac);
}

/* The length counts the key's block too. */
static void write_length(block *last, size_t text_size)
{
    uint64_t bits = htobe64(8 * (SHA256_CBLOCK + (uint64_t)text_size));
    memcpy(last->bytes + sizeof *last - sizeof bits, &bits, sizeof bits);
}

/* Hashes all but the last block of the padded text, and gives that one. Most ids have no other. */
static void start_inner(const gs_hmac *hmac, gs_bytes text, SHA256_CTX *state, block *last)
{
    memcpy(state->h, hmac->inner.h, sizeof state->h);
    size_t done = 0;
    for (; text.size - done >= SHA256_CBLOCK; done += SHA256_CBLOCK)
        SHA256_Transform(state, (const unsigned char *)text.data + done);
    size_t tail = text.size - done;
    *last = (block){0};
    memcpy(last->bytes, text.data + done, tail);
    last->bytes[tail] = END_MARK;
    if (tail > LONGEST_TAIL) {
        SHA256_Transform(state, last->bytes);
        *last = (block){0};
    }
    write_length(last, text.size);
}

/* Turns the finished inner hash into the outer one's only block. */
static void start_outer(const gs_hmac *hmac, SHA256_CTX *state, block *last)
{
    *last = (block){.bytes[SHA256_DIGEST_LENGTH] = END_MARK};
    for (size_t i = 0; i < GS_COUNT(state->h); i++)
        memcpy(last->bytes + i * sizeof(uint32_t), &(uint32_t){htobe32(state->h[i])},
               sizeof(uint32_t));
    write_length(last, SHA256_DIGEST_LENGTH);
    memcpy(state->h, hmac->outer.h, sizeof state->h);
}

static void digest_group(const gs_hmac *hmac, const gs_bytes *texts, size_t count,
                         gs_hmac_digest *digests)
{
    SHA256_CTX states[GROUP_TEXTS]; /* the compression function uses only `h` */
    block blocks[GROUP_TEXTS];
    for (size_t i = 0; i < count; i++)
        start_inner(hmac, texts[i], &states[i], &blocks[i]);
    for (size_t i = 0; i < count; i++)
        SHA256_Transform(&states[i], blocks[i].bytes);
    for (size_t i = 0; i < count; i++)
        start_outer(hmac, &states[i], &blocks[i]);
    for (size_t i = 0; i < count; i++)
        SHA256_Transform(&states[i], blocks[i].bytes);
    for (size_t i = 0; i < count; i++)
        memcpy(digests[i].words, states[i].h, sizeof digests[i].words);
}

void gs_hmac_digest_all(const gs_hmac *hmac, const gs_bytes *texts, size_t count,
                        gs_hmac_digest *digests)
{
    for (size_t first = 0; first < count; first += GROUP_TEXTS)
        digest_group(hmac, texts + first, GS_MIN(count - first, GROUP_TEXTS), digests + first);
}
