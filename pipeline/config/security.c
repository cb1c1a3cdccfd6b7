/* The section "security", and the keys that say how a file system is reached. */
#include "io/auth/kerberos.h"
#include "pipeline/config/sections.h"

/* Several libraries must agree on these files, and all of them heed the variables. */
static void export_path(gs_node *node, const char *variable)
{
    const char *path = gs_node_path(node);
    if (path)
        setenv(variable, path, 1);
}

void gs_read_security_settings(gs_node *root)
{
    gs_node *section = gs_node_get(root, "security");
    export_path(gs_node_get(section, "ca_file"), "SSL_CERT_FILE");
    export_path(gs_node_get(section, "krb5_conf"), "KRB5_CONFIG");
    gs_node *principal = gs_node_get(section, "principal");
    const char *keytab = gs_node_path(gs_node_get(section, "keytab"));
    if (keytab)
        gs_kerberos_use_keytab(keytab, gs_node_text(principal, NULL));
    else if (principal)
        gs_node_complain(principal, "needs \"keytab\" beside it");
}

gs_s3_options gs_read_s3(gs_node *section)
{
    return (gs_s3_options){
        .endpoint = gs_node_text(gs_node_get(section, "endpoint"), NULL),
        .region = gs_node_text(gs_node_get(section, "region"), NULL),
        .access_key = gs_node_text(gs_node_get(section, "access_key"), NULL),
        .secret_key = gs_node_text(gs_node_get(section, "secret_key"), NULL),
        .session_token = gs_node_text(gs_node_get(section, "session_token"), NULL),
    };
}
