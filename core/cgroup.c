#include "core/parallel.h"

#include "core/memory.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

typedef double limit_reader(const char *folder);

static FILE *open_in(const char *folder, const char *name)
{
    char *path = gs_format("%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    free(path);
    return file;
}

/* The number in the file's first or second word. NaN if there is none, as for "max" and -1. */
static double read_number(const char *folder, const char *name, bool is_second)
{
    char line[64] = "", *end = line;
    FILE *file = open_in(folder, name);
    double number = file && fgets(line, sizeof line, file) ? strtod(line, &end) : 0;
    if (file)
        fclose(file);
    if (is_second)
        number = strtod(end, NULL);
    return number > 0 ? number : NAN;
}

static double processors_in(const char *folder)
{
    return fmin(read_number(folder, "cpu.max", false) / read_number(folder, "cpu.max", true),
                read_number(folder, "cpu.cfs_quota_us", false) /
                    read_number(folder, "cpu.cfs_period_us", false));
}

static double memory_in(const char *folder)
{
    return fmin(
        fmin(read_number(folder, "memory.max", false), read_number(folder, "memory.high", false)),
        read_number(folder, "memory.limit_in_bytes", false));
}

/* A container may see its group at the mount point though the path is the host's. Then the folders
 * below are missing, and the walk still finds it. */
static double least_along(const char *mount, char *group, limit_reader *read)
{
    double least = INFINITY;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        char *folder = gs_format("%s%s", mount, group);
        least = fmin(least, read(folder));
        free(folder);
    }
    return least;
}

/* Each line is "ID:CONTROLLERS:PATH". Version 1 mounts a hierarchy under its controllers' names,
 * and version 2 names none. */
static double least_limit(const char *root, limit_reader *read)
{
    FILE *groups = open_in(root, "proc/self/cgroup");
    if (!groups)
        return INFINITY;
    double least = INFINITY;
    char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, groups) > 0;) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":"), *group = strsep(&rest, "\n");
        if (!group)
            continue;
        char *mount = gs_format("%s/sys/fs/cgroup/%s", root, controllers);
        least = fmin(least, least_along(mount, group, read));
        free(mount);
    }
    free(line);
    fclose(groups);
    return least;
}

double gs_cgroup_processors(const char *root)
{
    return least_limit(root, processors_in);
}

double gs_cgroup_memory_bytes(const char *root)
{
    return least_limit(root, memory_in);
}
