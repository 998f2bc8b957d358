/* Preloaded into a daemon, so that a test can fail or slow its disk and move its wall clock. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

struct faults { int64_t disk_errno, disk_delay_us, clock_error_s; };

static const struct faults none;
static const volatile struct faults *faults = &none;

__attribute__((constructor)) static void map_faults(void) {
    int file = open(getenv("FAULTS_FILE"), O_RDONLY);
    faults = mmap(NULL, sizeof none, PROT_READ, MAP_SHARED, file, 0);
    close(file);
}

#define REAL(name) static typeof(name) *real; if (!real) real = dlsym(RTLD_NEXT, #name)
#define FAIL_IF_ASKED if (faults->disk_errno) { errno = faults->disk_errno; return -1; }
#define SYNC(name) int name(int file) { REAL(name); FAIL_IF_ASKED usleep(faults->disk_delay_us); return real(file); }

SYNC(fsync)
SYNC(fdatasync)

ssize_t pwrite64(int file, const void *data, size_t size, off64_t offset) {
    REAL(pwrite64);
    FAIL_IF_ASKED
    return real(file, data, size, offset);
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    REAL(clock_gettime);
    int result = real(clock, time);
    if (clock == CLOCK_REALTIME) time->tv_sec += faults->clock_error_s;
    return result;
}

/* The host's NTP knows nothing of the moved clock. */
int adjtimex(void *unused) { return 5; }
