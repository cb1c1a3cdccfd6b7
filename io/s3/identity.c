#include "io/s3/identity.h"

#include "io/s3/runtime.h"

#include <aws/common/string.h>
#include <aws/sdkutils/aws_profile.h>
#include <pthread.h>
#include <stdatomic.h>

/* ---- The credential chain, which caches and renews what it finds ---- */

static struct {
    pthread_mutex_t lock;
    struct aws_credentials_provider *provider;
    atomic_bool has_had_keys, is_empty;
} chain = {.lock = PTHREAD_MUTEX_INITIALIZER};

static struct aws_credentials_provider *chain_provider(const gs_aws_runtime *runtime)
{
    struct aws_credentials_provider_chain_default_options options = {
        .bootstrap = runtime->bootstrap, .tls_ctx = runtime->tls};
    pthread_mutex_lock(&chain.lock);
    if (!chain.provider)
        chain.provider =
            gs_aws_made(aws_credentials_provider_new_chain_default(runtime->allocator, &options));
    pthread_mutex_unlock(&chain.lock);
    return chain.provider;
}

typedef struct {
    sem_t answered;
    struct aws_credentials *credentials;
} chain_answer;

static void take_answer(struct aws_credentials *credentials, int error, void *context)
{
    (void)error;
    chain_answer *answer = context;
    aws_credentials_acquire(credentials);
    answer->credentials = credentials;
    sem_post(&answer->answered);
}

/* NULL if it has none. */
static struct aws_credentials *ask_chain(const gs_aws_runtime *runtime)
{
    chain_answer answer = {0};
    sem_init(&answer.answered, 0, 0);
    if (aws_credentials_provider_get_credentials(chain_provider(runtime), take_answer, &answer) ==
        AWS_OP_SUCCESS)
        gs_aws_await(&answer.answered);
    sem_destroy(&answer.answered);
    return answer.credentials;
}

static gs_status chain_credentials(const gs_aws_runtime *runtime, struct aws_credentials **out,
                                   gs_error *err)
{
    *out = chain.is_empty ? NULL : ask_chain(runtime);
    if (*out) {
        chain.has_had_keys = true;
        return GS_OK;
    }
    if (chain.has_had_keys)
        return gs_fail(err, GS_UNAVAILABLE, "AWS's credential chain cannot renew its keys");
    chain.is_empty = true;
    *out = gs_aws_made(aws_credentials_new_anonymous(runtime->allocator));
    return GS_OK;
}

gs_status gs_aws_credentials(const gs_s3_options *options, struct aws_credentials **out,
                             gs_error *err)
{
    *out = NULL;
    const gs_aws_runtime *runtime;
    gs_status status = gs_aws_runtime_get(&runtime, err);
    if (status != GS_OK)
        return status;
    if (!options->access_key)
        return chain_credentials(runtime, out, err);
    *out = aws_credentials_new(runtime->allocator, aws_byte_cursor_from_c_str(options->access_key),
                               aws_byte_cursor_from_c_str(options->secret_key),
                               aws_byte_cursor_from_c_str(options->session_token), UINT64_MAX);
    return *out ? GS_OK : gs_fail(err, GS_BAD_CONFIG, "a key for S3 is empty");
}

void gs_aws_credentials_refused(const struct aws_credentials *credentials)
{
    if (aws_credentials_is_anonymous(credentials))
        chain.is_empty = false;
}

/* ---- The profile ---- */

static char *profile_region;

static void read_profile_region(void)
{
    struct aws_allocator *allocator = aws_default_allocator();
    struct aws_string *path = aws_get_config_file_path(allocator, NULL),
                      *name = aws_get_profile_name(allocator, NULL),
                      *key = aws_string_new_from_c_str(allocator, "region");
    struct aws_profile_collection *profiles =
        path ? aws_profile_collection_new_from_file(allocator, path, AWS_PST_CONFIG) : NULL;
    const struct aws_profile *profile =
        profiles ? aws_profile_collection_get_profile(profiles, name) : NULL;
    const struct aws_profile_property *region =
        profile ? aws_profile_get_property(profile, key) : NULL;
    if (region)
        profile_region = gs_strdup(aws_string_c_str(aws_profile_property_get_value(region)));
    aws_profile_collection_release(profiles);
    aws_string_destroy(key);
    aws_string_destroy(name);
    aws_string_destroy(path);
}

const char *gs_aws_profile_region(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_profile_region);
    return profile_region;
}
