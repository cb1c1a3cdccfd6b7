/* The SQL worker: the process that runs users' SQL for one slot of the pool
 * (serve/sql/supervisor.h). */
#pragma once
#include "core/status.h"

/* Says whether it is ready, and then answers each job (serve/sql/job.h) until the server has gone.
 */
gs_status gs_sql_worker_serve(const char *config, int socket, gs_error *err);
