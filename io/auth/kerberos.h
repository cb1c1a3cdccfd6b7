/* The process's one Kerberos login, which HDFS, Kafka and the Metastore share. It comes from a
 * keytab, and is then kept in memory and renewed; or else it is the ticket that kinit left. */
#pragma once
#include "core/status.h"

#include <stdbool.h>
#include <stdint.h>

/* Sets KRB5CCNAME, so call it before any thread starts. Without a `principal`, the keytab's first
 * is taken. Opens nothing yet. */
void gs_kerberos_use_keytab(const char *keytab, const char *principal);

bool gs_kerberos_has_keytab(void);

/* Call before each use of the ticket, from any thread: renews it if half its life is over.
 * GS_BAD_CONFIG if there has never been one and waiting cannot help; otherwise the lack of one is
 * GS_UNAVAILABLE. */
gs_status gs_kerberos_log_in(gs_error *err);

/* Until when, in seconds since 1970, the last login needs no attention. */
int64_t gs_kerberos_good_until_s(void);
