/* What Hadoop's own configuration, in the folder HADOOP_CONF_DIR, says about a cluster. */
#pragma once
#include "core/buffer.h"

typedef enum {
    GS_HADOOP_BY_POLICY,
    GS_HADOOP_HTTP,
    GS_HADOOP_HTTPS,
} gs_hadoop_protocol;

/* Adds the web URL of each NameNode of `cluster`: a nameservice, a NameNode's RPC address, or
 * nothing for the default file system. One that the files do not describe is GS_BAD_CONFIG. To
 * `names` it adds the cluster's name and its NameNodes' RPC addresses. */
gs_status gs_hadoop_find_namenodes(gs_bytes cluster, gs_hadoop_protocol protocol, gs_strings *urls,
                                   gs_strings *names, gs_error *err);

/* Empty if the property, or HADOOP_CONF_DIR, is not set. The caller frees `*out` in any case. */
gs_status gs_hadoop_property(const char *name, char **out, gs_error *err);

/* The same from the XML at a server's /conf; empty if `page` is anything else. */
char *gs_hadoop_served_property(gs_bytes page, const char *name);

/* The user name to give Hadoop without Kerberos: `configured`, which may be NULL, or else
 * HADOOP_USER_NAME, or else the login name. The caller frees it. */
char *gs_hadoop_user(const char *configured);

/* The delegation tokens that YARN gives a container, in the file HADOOP_TOKEN_FILE_LOCATION. */

/* Finds a token for HDFS that was issued for one of `services`, each a nameservice or a HOST:PORT.
 * `*out` is as a URL takes it, or NULL if there is none; the caller frees it. */
gs_status gs_hadoop_find_token(const gs_strings *services, char **out, gs_error *err);
