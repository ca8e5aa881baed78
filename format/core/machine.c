/* What the processor, the kernel and the process's control group allow. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/pool.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

tarn_isa tarn_isa_detect(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("pclmul"))
        return TARN_ISA_AVX2;
#endif
    return TARN_ISA_PORTABLE;
}

/* The first number in a file, divided by the second if there is one; 0 if there is none, as for "max". */
static double read_limit(const char *folder, const char *name) {
    char path[1200], line[64];
    snprintf(path, sizeof path, CGROUP_ROOT "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    char *rest = fgets(line, sizeof line, file);
    fclose(file);
    if (!rest) return 0;
    long long amount = strtoll(line, &rest, 10), period = strtoll(rest, NULL, 10);
    return amount > 0 ? (double)amount / (double)MAX(period, 1) : 0;
}

static double tighter(double a, double b) {
    return a > 0 && (b <= 0 || a < b) ? a : b;
}

/* The tightest limit on the process's version 2 control group and its ancestors; 0 if there is none. */
static double cgroup_limit(const char *name) {
    char line[1024], folder[1024] = "";
    FILE *file = fopen("/proc/self/cgroup", "re");
    while (file && fgets(line, sizeof line, file))
        if (!strncmp(line, "0::", 3))
            snprintf(folder, sizeof folder, "%.*s", (int)strcspn(line + 3, "\n"), line + 3);
    if (file) fclose(file);
    double limit = read_limit(folder, name);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        limit = tighter(limit, read_limit(folder, name));
    }
    return limit;
}

size_t tarn_machine_threads(void) {
    cpu_set_t allowed;
    long count =
        sched_getaffinity(0, sizeof allowed, &allowed) ? sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&allowed);
    double quota = cgroup_limit("cpu.max"), old_quota = read_limit("/cpu", "cpu.cfs_quota_us");
    if (old_quota > 0) quota = old_quota / tighter(read_limit("/cpu", "cpu.cfs_period_us"), 1e6);
    return (size_t)(tighter(quota, (double)MAX(count, 1)) + 0.999);
}

size_t tarn_machine_memory(void) {
    double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    double limit = tighter(cgroup_limit("memory.max"), read_limit("/memory", "memory.limit_in_bytes"));
    return (size_t)tighter(limit, installed);
}
