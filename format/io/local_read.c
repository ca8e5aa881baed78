/* Reading local files: batches through io_uring, and pread for all that it leaves. */
#include <errno.h>
#include <fcntl.h>
#include <liburing.h>
#include <sys/stat.h>

#include "io/local.h"

#define RING_ENTRIES 64
#define LARGEST_RING_READ ((size_t)1 << 30)
/* Below this, setting up a ring costs more than it can save. */
#define SMALLEST_RING_BATCH ((size_t)128 << 10)

struct tarn_ring {
    struct io_uring queue;
    pid_t owner; /* a forked child shares the ring's memory with its parent, and must not use it */
    tarn_ring *next;
};

typedef struct {
    tarn_file file;
    tarn_local_store *local;
    int descriptor;
    char path[];
} local_file;

static void ring_free(tarn_ring *ring) {
    io_uring_queue_exit(&ring->queue);
    tarn_object_free(ring);
}

void tarn_local_free_rings(tarn_local_store *local) {
    while (local->idle_rings) {
        tarn_ring *ring = local->idle_rings;
        local->idle_rings = ring->next;
        ring_free(ring);
    }
}

/* Leaves `*out` NULL if the kernel refuses. */
static tarn_status ring_take(tarn_local_store *local, tarn_ring **out, tarn_error *err) {
    pid_t process = getpid();
    pthread_mutex_lock(&local->ring_lock);
    if (local->idle_rings && local->idle_rings->owner != process) tarn_local_free_rings(local);
    tarn_ring *ring = local->idle_rings;
    if (ring) local->idle_rings = ring->next;
    pthread_mutex_unlock(&local->ring_lock);

    if (!ring) {
        TRY_ALLOC(ring = tarn_object_alloc(local->budget, sizeof *ring), err);
        ring->owner = process;
        if (io_uring_queue_init(RING_ENTRIES, &ring->queue, 0) < 0) {
            local->use_uring = false;
            tarn_object_free(TAKE(ring));
        }
    }
    *out = ring;
    return TARN_OK;
}

static void ring_give(tarn_local_store *local, tarn_ring *ring) {
    pthread_mutex_lock(&local->ring_lock);
    ring->next = local->idle_rings;
    local->idle_rings = ring;
    pthread_mutex_unlock(&local->ring_lock);
}

/* Sets `filled` to the bytes that arrived for each read, and returns only when the kernel has let go of every
 * buffer. False if requests are stuck in the ring, which is then unfit for use. */
static bool ring_read(tarn_ring *ring, int descriptor, const tarn_read *reads, size_t count, size_t *filled) {
    for (size_t i = 0; i < count; i++) {
        struct io_uring_sqe *request = io_uring_get_sqe(&ring->queue);
        unsigned size = (unsigned)MIN(reads[i].size, LARGEST_RING_READ);
        io_uring_prep_read(request, descriptor, reads[i].into, size, reads[i].offset);
        request->user_data = i;
    }
    int submitted = io_uring_submit(&ring->queue);
    for (int reaped = 0; reaped < submitted;) {
        struct io_uring_cqe *completion;
        if (io_uring_wait_cqe(&ring->queue, &completion) < 0) continue;
        if (completion->res > 0) filled[completion->user_data] = (size_t)completion->res;
        io_uring_cqe_seen(&ring->queue, completion);
        reaped++;
    }
    return submitted == (int)count;
}

static tarn_status read_rest(const local_file *f, const tarn_read *read, size_t filled, tarn_error *err) {
    while (filled < read->size) {
        ssize_t got =
            pread(f->descriptor, read->into + filled, read->size - filled, (off_t)(read->offset + filled));
        if (got < 0 && errno == EINTR) continue;
        if (got < 0) return tarn_fail_errno(err, errno, "read", f->path);
        if (got == 0)
            return tarn_fail(err, TARN_CORRUPT, "CORRUPT_FILE", "%s shrank while it was read", f->path);
        filled += (size_t)got;
    }
    return TARN_OK;
}

static tarn_status read_batch(local_file *f, const tarn_read *reads, size_t count, tarn_error *err) {
    size_t total = 0, filled[RING_ENTRIES] = {0};
    for (size_t i = 0; i < count; i++) total += reads[i].size;

    tarn_ring *ring = NULL;
    if (count > 1 && total >= SMALLEST_RING_BATCH && f->local->use_uring)
        TRY(ring_take(f->local, &ring, err));
    if (ring && ring_read(ring, f->descriptor, reads, count, filled)) {
        ring_give(f->local, ring);
    } else if (ring) {
        f->local->use_uring = false;
        ring_free(ring);
    }
    /* This completes short reads, and repeats failed ones to report the error. */
    for (size_t i = 0; i < count; i++) TRY(read_rest(f, &reads[i], filled[i], err));
    return TARN_OK;
}

static tarn_status local_read(tarn_file *file, const tarn_read *reads, size_t count, tarn_error *err) {
    TRY(tarn_file_check_reads(file, reads, count, err));
    for (size_t first = 0; first < count; first += RING_ENTRIES)
        TRY(read_batch((local_file *)file, reads + first, MIN(count - first, RING_ENTRIES), err));
    return TARN_OK;
}

static void local_close(tarn_file *file) {
    close(((local_file *)file)->descriptor);
    tarn_object_free(file);
}

tarn_status tarn_local_open(tarn_store *store, const char *path, tarn_file **out, tarn_error *err) {
    tarn_local_store *local = (tarn_local_store *)store;
    TRY(tarn_local_path(&path, err));
    /* Without O_NONBLOCK, opening a pipe waits for its writer. */
    SCOPED(tarn_descriptor_closep) int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat facts;
    if (descriptor < 0 || fstat(descriptor, &facts)) return tarn_fail_errno(err, errno, "open", path);
    if (S_ISDIR(facts.st_mode)) return tarn_fail_errno(err, EISDIR, "open", path);
    if (!S_ISREG(facts.st_mode))
        return tarn_fail(err, TARN_INVALID, "NOT_A_FILE", "%s is a pipe or a device, not a regular file",
                         path);
    /* With it, io_uring gives up on data that is not cached. */
    if (fcntl(descriptor, F_SETFL, 0)) return tarn_fail_errno(err, errno, "open", path);

    size_t path_size = strlen(path) + 1;
    local_file *f;
    TRY_ALLOC(f = tarn_object_alloc(local->budget, sizeof *f + path_size), err);
    f->file = (tarn_file){memcpy(f->path, path, path_size), (uint64_t)facts.st_size, local_read, local_close};
    f->local = local;
    f->descriptor = descriptor;
    descriptor = -1;
    *out = &f->file;
    return TARN_OK;
}
