/* Thrift's SASL transport with Kerberos (RFC 4752), as a secured Metastore speaks it. C++ only. */
#pragma once
#include <thrift/transport/TTransport.h>

/* Logs in over `stream`, which is open, to the server `principal` on `host`. Takes the strongest
 * protection that both the server and hadoop.rpc.protection, if it is set, allow. What a retry may
 * mend is thrown as a TTransportException. */
std::shared_ptr<apache::thrift::transport::TTransport>
gs_thrift_log_in(std::shared_ptr<apache::thrift::transport::TTransport> stream,
                 const char *principal, const char *host);
