#include "core/parallel.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/small_table.h"

#include <math.h>

/* `files` has paths and contents in turn, and ends with NULL. The caller frees the root. */
static char *lay_out(const char *name, const char *const *files)
{
    gs_error err;
    char *root = gs_strdup(scratch_path(name));
    for (; *files; files += 2) {
        char *path = gs_format("%s/%s", root, files[0]);
        assert_ok(gs_fs_write(local_fs(), path, gs_bytes_of(files[1]), &err));
        free(path);
    }
    return root;
}

TEST(version_2_takes_the_tightest_ancestor)
{
    char *root = lay_out(
        "v2", (const char *[]){"proc/self/cgroup", "0::/pod/worker\n", "sys/fs/cgroup/pod/cpu.max",
                               "150000 100000\n", "sys/fs/cgroup/pod/memory.max", "1073741824\n",
                               "sys/fs/cgroup/pod/worker/cpu.max", "max 100000\n",
                               "sys/fs/cgroup/pod/worker/memory.max", "max\n",
                               "sys/fs/cgroup/pod/worker/memory.high", "536870912\n", NULL});
    assert_true(gs_cgroup_processors(root) == 1.5);
    assert_true(gs_cgroup_memory_bytes(root) == 536870912);
    free(root);
}

TEST(version_1_in_a_container_has_its_group_at_the_mount_point)
{
    char *root = lay_out(
        "v1", (const char *[]){"proc/self/cgroup",
                               "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n0::/\n",
                               "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "400000\n",
                               "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n",
                               "sys/fs/cgroup/memory/memory.limit_in_bytes", "268435456\n", NULL});
    assert_true(gs_cgroup_processors(root) == 4);
    assert_true(gs_cgroup_memory_bytes(root) == 268435456);
    free(root);
}

TEST(no_quota_is_no_limit)
{
    char *root =
        lay_out("free", (const char *[]){"proc/self/cgroup", "1:cpu:/\n",
                                         "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n",
                                         "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n", NULL});
    assert_true(isinf(gs_cgroup_processors(root)) && isinf(gs_cgroup_memory_bytes(root)));
    free(root);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_2_takes_the_tightest_ancestor),
        cmocka_unit_test(version_1_in_a_container_has_its_group_at_the_mount_point),
        cmocka_unit_test(no_quota_is_no_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
