/* The storage interface. All I/O on users' files and tables goes through it. Paths are whole local paths or
 * URLs. A store may be used from many threads. */
#pragma once

#include "core/arena.h"
#include "core/env.h"

typedef struct {
    uint64_t offset;
    size_t size;
    uint8_t *into;
} tarn_read;

/* An open file. Many threads may read it at once. */
typedef struct tarn_file {
    const char *path; /* owned by the file */
    uint64_t size;
    /* Fills every range whole, as one batch; a range past the end is TARN_CORRUPT. */
    tarn_status (*read)(struct tarn_file *file, const tarn_read *reads, size_t count, tarn_error *err);
    void (*close)(struct tarn_file *file);
} tarn_file;

/* A new file, written from start to end by one thread at a time. */
typedef struct tarn_output {
    const char *path; /* owned by the output */
    uint64_t size;    /* written so far */
    tarn_status (*write)(struct tarn_output *output, const void *bytes, size_t size, tarn_error *err);
    /* Makes the contents durable. The name is durable once its folder is synced. */
    tarn_status (*finish)(struct tarn_output *output, tarn_error *err);
    /* Frees the output, and removes the file unless `finish` succeeded. */
    void (*close)(struct tarn_output *output);
} tarn_output;

typedef struct {
    const char *name; /* within the listed folder */
    bool is_folder;
    uint64_t size;
    int64_t modified_millis;
    bool is_link; /* a symbolic link, whose target the other fields describe */
} tarn_entry;

typedef TARN_LIST(tarn_entry) tarn_entry_list;

typedef struct {
    const char *after; /* only names above this one; may be NULL */
    bool names_only;   /* sizes and times may be left out, which is quicker */
} tarn_list_options;

/* A missing file is TARN_NOT_FOUND. Writes make the folders that they need, durably. */
typedef struct {
    tarn_status (*open)(tarn_store *, const char *path, tarn_file **out, tarn_error *);
    tarn_status (*stat)(tarn_store *, const char *path, tarn_entry *out, tarn_error *); /* sets no name */
    /* One level, sorted by name. A missing folder is empty. */
    tarn_status (*list)(tarn_store *, const char *folder, tarn_list_options, tarn_arena *,
                        tarn_entry_list *out, tarn_error *);
    /* The name must be new, else TARN_EXISTS. */
    tarn_status (*create)(tarn_store *, const char *path, tarn_output **out, tarn_error *);
    /* Like `create`, but the file appears only at `finish`, whole, in place of any other. */
    tarn_status (*replace)(tarn_store *, const char *path, tarn_output **out, tarn_error *);
    /* Atomic and durable. TARN_EXISTS if the name is taken; TARN_UNDECIDED if it may or may not be ours. */
    tarn_status (*put_if_absent)(tarn_store *, const char *path, const void *bytes, size_t size,
                                 tarn_error *);
    /* Makes an empty file that others see at once, but that need not survive a crash. */
    tarn_status (*mark)(tarn_store *, const char *path, tarn_error *);
    tarn_status (*sync_folder)(tarn_store *, const char *folder, tarn_error *);
    /* A file or an empty folder. Removing what is missing succeeds. */
    tarn_status (*remove)(tarn_store *, const char *path, tarn_error *);
    void (*free)(tarn_store *);
    /* Optional: says that a file of about `size` bytes (0 if unknown) will be opened soon, so that a distant
     * store can fetch many at once. A NULL path, between statements, forgets what was not opened. */
    void (*prefetch)(tarn_store *, const char *path, uint64_t size);
} tarn_store_ops;

struct tarn_store {
    const tarn_store_ops *ops;
};

/* Local files. Batched reads use io_uring if `use_uring` and the kernel allows it. */
MUST_USE tarn_status tarn_local_store_new(tarn_budget *budget, bool use_uring, tarn_store **out,
                                          tarn_error *err);

/* For implementations of `read`: fails if a range passes the end. */
MUST_USE tarn_status tarn_file_check_reads(const tarn_file *file, const tarn_read *reads, size_t count,
                                           tarn_error *err);

/* Reads a whole file into `out`, whose budget is set. */
MUST_USE tarn_status tarn_store_read_all(tarn_store *store, const char *path, tarn_buffer *out,
                                         tarn_error *err);

/* For SCOPED; all accept a pointer to NULL. */
static inline void tarn_store_freep(tarn_store **store) {
    if (*store) (*store)->ops->free(*store);
    *store = NULL;
}
static inline void tarn_file_closep(tarn_file **file) {
    if (*file) (*file)->close(*file);
    *file = NULL;
}
static inline void tarn_output_closep(tarn_output **output) {
    if (*output) (*output)->close(*output);
    *output = NULL;
}
