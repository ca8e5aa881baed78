/* What the parts of the local store share. */
#pragma once

#include <pthread.h>
#include <unistd.h>

#include "io/store.h"

typedef struct tarn_ring tarn_ring;

typedef struct {
    tarn_store store;
    tarn_budget *budget;
    atomic_bool use_uring; /* cleared when the kernel refuses it */
    atomic_int open_outputs;
    pthread_mutex_t ring_lock;
    tarn_ring *idle_rings;
} tarn_local_store;

tarn_status tarn_local_open(tarn_store *store, const char *path, tarn_file **out, tarn_error *err);
void tarn_local_free_rings(tarn_local_store *local);

tarn_status tarn_local_create(tarn_store *store, const char *path, tarn_output **out, tarn_error *err);
tarn_status tarn_local_replace(tarn_store *store, const char *path, tarn_output **out, tarn_error *err);
tarn_status tarn_local_put_if_absent(tarn_store *store, const char *path, const void *bytes, size_t size,
                                     tarn_error *err);
tarn_status tarn_local_mark(tarn_store *store, const char *path, tarn_error *err);
tarn_status tarn_local_sync_folder(tarn_store *store, const char *folder, tarn_error *err);

/* Drops a leading "file://", and refuses any other URL rather than take it for a folder named "s3:". */
MUST_USE tarn_status tarn_local_path(const char **path, tarn_error *err);

static inline void tarn_descriptor_closep(const int *descriptor) {
    if (*descriptor >= 0) close(*descriptor);
}
