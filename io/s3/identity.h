/* Who this process is to AWS: the keys that it is given, or else those of the credential chain. */
#pragma once
#include "io/fs/fs.h"

#include <aws/auth/credentials.h>

/* Anonymous if the chain has none, and GS_UNAVAILABLE if it has had some and cannot renew them. The
 * caller releases `*out`. */
gs_status gs_aws_credentials(const gs_s3_options *options, struct aws_credentials **out,
                             gs_error *err);

/* A chain that has no keys takes seconds to say so, and is not asked again until this is called
 * with the anonymous credentials that stood in for them. */
void gs_aws_credentials_refused(const struct aws_credentials *credentials);

/* The region of the profile in ~/.aws/config, or NULL. */
const char *gs_aws_profile_region(void);
