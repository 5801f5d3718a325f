// The number of threads follows OMP_NUM_THREADS, the affinity mask and the CPU quota.
#include "base/cores.h"
#include "base/testing.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static int quota_as_member_of(const char *groups) {
    write_file("cgroup", groups);
    return gr_cpu_quota("cgroup", ".");
}

TEST(the_quota_is_the_smallest_on_the_way_to_the_root) {
    assert_int_equal(gr_cpu_quota("missing", "."), INT_MAX);
    assert_int_equal(mkdir("pod", 0700) | mkdir("pod/job", 0700), 0);
    write_file("pod/job/cpu.max", "max 100000\n");
    assert_int_equal(quota_as_member_of("0::/pod/job\n"), INT_MAX);
    write_file("pod/cpu.max", "250000 100000\n");
    assert_int_equal(quota_as_member_of("0::/pod/job\n"), 3);
    write_file("pod/job/cpu.max", "10000 100000\n");
    assert_int_equal(quota_as_member_of("0::/pod/job\n"), 1);
    assert_int_equal(quota_as_member_of("0::/\n"), INT_MAX);
    write_file("cpu.max", "400000 100000\n");
    assert_int_equal(quota_as_member_of("0::/\n"), 4);
}

TEST(version_1_is_read_where_a_container_sees_only_its_own_group) {
    const char *groups = "5:memory:/docker/ab\n4:cpu,cpuacct:/docker/ab\n3:cpuset:/docker/ab\n";
    assert_int_equal(mkdir("cpu,cpuacct", 0700), 0);
    write_file("cpu,cpuacct/cpu.cfs_period_us", "50000\n");
    write_file("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(quota_as_member_of(groups), INT_MAX);
    write_file("cpu,cpuacct/cpu.cfs_quota_us", "100000\n");
    assert_int_equal(quota_as_member_of(groups), 2);
}

static int threads_with(const char *setting) {
    setenv("OMP_NUM_THREADS", setting, true);
    return gr_default_threads();
}

TEST(the_mask_counts_unless_the_environment_says_otherwise) {
    cpu_set_t one_core = {0};
    CPU_SET(sched_getcpu(), &one_core);
    assert_int_equal(sched_setaffinity(0, sizeof one_core, &one_core), 0);
    unsetenv("OMP_NUM_THREADS");
    assert_int_equal(gr_default_threads(), 1);
    assert_int_equal(threads_with("5"), 5);
    assert_int_equal(threads_with(" 4,2"), 4); // OpenMP's list, of which the first is outermost
    assert_int_equal(threads_with("99999999999999999999"), GR_MOST_THREADS);
    assert_int_equal(threads_with(""), 1);
    assert_int_equal(threads_with("-3"), 1);
}

int main(void) {
    char folder[] = "/tmp/gradus-cores-XXXXXX";
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    int failed = RUN_TESTS();
    gr_remove_folder(folder);
    return failed;
}
