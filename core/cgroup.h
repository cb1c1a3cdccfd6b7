/* The limits that Linux's control groups, of either version, put on this process, as in a container
 * or a systemd unit. Each is the tightest of its own group's and its ancestors'. */
#pragma once

/* `root` is "" except in tests. Both give INFINITY where there is no limit. */
double gs_cgroup_processors(const char *root);
double gs_cgroup_memory_bytes(const char *root);
