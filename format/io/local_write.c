/* Writing local files durably. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "core/random.h"
#include "io/local.h"

/* Outputs beyond this many give up their descriptor between writes, so any number may be open. */
#define MOST_HELD_DESCRIPTORS 64
/* A growing file is synced in the background every so many bytes, which leaves `finish` little to wait
 * for. */
#define EARLY_SYNC_BYTES ((uint64_t)4 << 20)
#define CREATE_ATTEMPTS 8

typedef struct {
    char text[PATH_MAX];
} path_text;

typedef struct {
    tarn_output output;
    tarn_local_store *local;
    int descriptor;
    bool holds_descriptor, is_device, finished;
    uint64_t early_sync_size; /* when the last one began */
    pthread_t syncer;
    bool has_syncer;
    atomic_bool is_syncing;
    int sync_error;           /* the kernel reports a failed write to one sync only */
    const char *written_path; /* where the bytes go */
    const char *final_path;   /* where `finish` moves them; NULL if they stay */
    char paths[];
} local_output;

static path_text parent_of(const char *path) {
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/') length--;
    while (length && path[length - 1] != '/') length--;
    while (length > 1 && path[length - 1] == '/') length--;
    path_text parent;
    snprintf(parent.text, sizeof parent.text, "%.*s", length ? (int)length : 1, length ? path : ".");
    return parent;
}

tarn_status tarn_local_sync_folder(UNUSED tarn_store *store, const char *folder, tarn_error *err) {
    TRY(tarn_local_path(&folder, err));
    SCOPED(tarn_descriptor_closep) int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* EINVAL: this file system has no way to sync a folder. */
    if (descriptor < 0 || (fsync(descriptor) && errno != EINVAL))
        return tarn_fail_errno(err, errno, "sync the folder", folder);
    return TARN_OK;
}

static tarn_status sync_parent(const char *path, tarn_error *err) {
    path_text parent = parent_of(path);
    return tarn_local_sync_folder(NULL, parent.text, err);
}

static tarn_status make_folders_above(const char *path, tarn_error *err) {
    path_text folder = parent_of(path);
    for (char *end = folder.text + 1;; end++) {
        char kept = *end;
        if (kept && kept != '/') continue;
        *end = '\0';
        if (mkdir(folder.text, 0777) == 0)
            TRY(sync_parent(folder.text, err));
        else if (errno != EEXIST && errno != ENOENT)
            return tarn_fail_errno(err, errno, "create the folder", folder.text);
        if (!kept) return TARN_OK;
        *end = kept;
    }
}

/* It tries again because a rival may remove an empty folder just after this has made it. */
static tarn_status open_new(const char *path, const char *shown_path, int *out, tarn_error *err) {
    for (int attempt = 1;; attempt++) {
        *out = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (*out >= 0) return TARN_OK;
        if (errno != ENOENT || attempt == CREATE_ATTEMPTS)
            return tarn_fail_errno(err, errno, "create", shown_path);
        tarn_status status = make_folders_above(path, err);
        if (status && status != TARN_NOT_FOUND) return status;
    }
}

tarn_status tarn_local_mark(UNUSED tarn_store *store, const char *path, tarn_error *err) {
    TRY(tarn_local_path(&path, err));
    SCOPED(tarn_descriptor_closep) int descriptor = -1;
    return open_new(path, path, &descriptor, err);
}

/* Readers of Parquet folders and Delta logs pass over names that start with a dot. */
static tarn_status temporary_beside(const char *path, path_text *out, tarn_error *err) {
    tarn_uuid id;
    TRY(tarn_uuid_new(&id, err));
    path_text parent = parent_of(path);
    if (snprintf(out->text, sizeof out->text, "%s/.%s.tmp", parent.text, id.text) >= (int)sizeof out->text)
        return tarn_fail_errno(err, ENAMETOOLONG, "create", path);
    return TARN_OK;
}

static tarn_status write_all(int descriptor, const uint8_t *bytes, size_t size, const char *path,
                             tarn_error *err) {
    while (size) {
        ssize_t written = write(descriptor, bytes, size);
        if (written < 0 && errno == EINTR) continue;
        if (written <= 0) return tarn_fail_errno(err, written ? errno : EIO, "write", path);
        bytes += written;
        size -= (size_t)written;
    }
    return TARN_OK;
}

static tarn_status ensure_open(local_output *o, tarn_error *err) {
    if (o->descriptor < 0) o->descriptor = open(o->written_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    return o->descriptor < 0 ? tarn_fail_errno(err, errno, "write", o->output.path) : TARN_OK;
}

static tarn_status close_descriptor(local_output *o, tarn_error *err) {
    int descriptor = o->descriptor;
    o->descriptor = -1;
    return close(descriptor) && errno != EINTR ? tarn_fail_errno(err, errno, "write", o->output.path)
                                               : TARN_OK;
}

static void *sync_early(void *output) {
    local_output *o = output;
    if (fdatasync(o->descriptor)) o->sync_error = errno;
    o->is_syncing = false;
    return NULL;
}

static void end_early_sync(local_output *o) {
    if (o->has_syncer) pthread_join(o->syncer, NULL);
    o->has_syncer = false;
}

/* The thread only waits for the disk, and takes none of the program's signals. It can be done without. */
static void start_early_sync(local_output *o) {
    end_early_sync(o);
    o->early_sync_size = o->output.size;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    o->is_syncing = true;
    o->has_syncer = pthread_create(&o->syncer, NULL, sync_early, o) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static tarn_status output_write(tarn_output *output, const void *bytes, size_t size, tarn_error *err) {
    local_output *o = (local_output *)output;
    TRY(ensure_open(o, err));
    TRY(write_all(o->descriptor, bytes, size, output->path, err));
    output->size += size;
    if (output->size - o->early_sync_size >= EARLY_SYNC_BYTES && o->holds_descriptor && !o->is_device &&
        !o->is_syncing)
        start_early_sync(o);
    return o->holds_descriptor || o->is_device ? TARN_OK : close_descriptor(o, err);
}

static tarn_status output_finish(tarn_output *output, tarn_error *err) {
    local_output *o = (local_output *)output;
    TRY(ensure_open(o, err));
    /* It need not wait for an early sync to end, but either of the two may be the one to learn of a
     * failure. */
    int code = !o->is_device && fsync(o->descriptor) ? errno : 0;
    end_early_sync(o);
    if (code || o->sync_error) return tarn_fail_errno(err, code ? code : o->sync_error, "sync", output->path);
    TRY(close_descriptor(o, err));
    if (o->final_path && rename(o->written_path, o->final_path))
        return tarn_fail_errno(err, errno, "replace", output->path);
    o->finished = true;
    return o->final_path ? sync_parent(o->final_path, err) : TARN_OK;
}

static void output_close(tarn_output *output) {
    local_output *o = (local_output *)output;
    end_early_sync(o);
    tarn_descriptor_closep(&o->descriptor);
    if (!o->finished && !o->is_device) unlink(o->written_path);
    o->local->open_outputs--;
    tarn_object_free(o);
}

static const char *keep_path(char **space, const char *path) {
    char *copy = *space;
    *space = stpcpy(copy, path) + 1;
    return copy;
}

/* Opens `written_path`: a device as it is, anything else as a new file. */
static tarn_status output_new(tarn_store *store, const char *path, const char *written_path,
                              const char *final_path, bool is_device, local_output **out, tarn_error *err) {
    tarn_local_store *local = (tarn_local_store *)store;
    size_t text_size = strlen(path) + strlen(written_path) + (final_path ? strlen(final_path) : 0) + 3;
    local_output *o;
    TRY_ALLOC(o = tarn_object_alloc(local->budget, sizeof *o + text_size), err);
    char *space = o->paths;
    o->output = (tarn_output){keep_path(&space, path), 0, output_write, output_finish, output_close};
    o->written_path = keep_path(&space, written_path);
    o->final_path = final_path ? keep_path(&space, final_path) : NULL;
    o->local = local;
    o->is_device = is_device;
    o->descriptor = -1;

    tarn_status status = is_device ? ensure_open(o, err) : open_new(written_path, path, &o->descriptor, err);
    if (status) {
        tarn_object_free(o);
        return status;
    }
    o->holds_descriptor = local->open_outputs++ < MOST_HELD_DESCRIPTORS;
    if (!o->holds_descriptor && !is_device) {
        close(o->descriptor);
        o->descriptor = -1;
    }
    *out = o;
    return TARN_OK;
}

tarn_status tarn_local_create(tarn_store *store, const char *path, tarn_output **out, tarn_error *err) {
    TRY(tarn_local_path(&path, err));
    local_output *o;
    TRY(output_new(store, path, path, NULL, false, &o, err));
    *out = &o->output;
    return TARN_OK;
}

tarn_status tarn_local_replace(tarn_store *store, const char *path, tarn_output **out, tarn_error *err) {
    TRY(tarn_local_path(&path, err));
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && S_ISDIR(old.st_mode)) return tarn_fail_errno(err, EISDIR, "replace", path);

    local_output *o;
    if (exists && !S_ISREG(old.st_mode)) {
        TRY(output_new(store, path, path, NULL, true, &o, err));
    } else {
        /* A link keeps pointing at the file, and a private file stays private. */
        path_text resolved, temporary;
        const char *target = exists && realpath(path, resolved.text) ? resolved.text : path;
        TRY(temporary_beside(target, &temporary, err));
        TRY(output_new(store, path, temporary.text, target, false, &o, err));
        if (exists) chmod(temporary.text, (old.st_mode & 0777) | S_IWUSR);
    }
    *out = &o->output;
    return TARN_OK;
}

/* Gives a synced file its name, unless the name is taken. Returns 0 or an errno value. */
static int claim_name(int descriptor, const char *temporary, const char *path) {
    if (link(temporary, path) == 0) return 0;
    int code = errno;
    /* Over NFS, a link whose reply was lost is sent again and meets itself. */
    struct stat facts;
    if (fstat(descriptor, &facts) == 0 && facts.st_nlink == 2) return 0;
    bool lacks_links = code == EPERM || code == EOPNOTSUPP;
    if (!lacks_links) return code;
    return renameat2(AT_FDCWD, temporary, AT_FDCWD, path, RENAME_NOREPLACE) ? errno : 0;
}

tarn_status tarn_local_put_if_absent(UNUSED tarn_store *store, const char *path, const void *bytes,
                                     size_t size, tarn_error *err) {
    TRY(tarn_local_path(&path, err));
    path_text temporary;
    TRY(temporary_beside(path, &temporary, err));
    SCOPED(tarn_descriptor_closep) int descriptor = -1;
    TRY(open_new(temporary.text, path, &descriptor, err));

    tarn_status status = write_all(descriptor, bytes, size, path, err);
    if (!status && fsync(descriptor)) status = tarn_fail_errno(err, errno, "sync", path);
    int code = status ? 0 : claim_name(descriptor, temporary.text, path);
    if (code) status = tarn_fail_errno(err, code, "create", path);
    unlink(temporary.text);
    if (status) return status;

    if (sync_parent(path, err) == TARN_OK) return TARN_OK;
    err->error_class = "COMMIT_UNDECIDED";
    tarn_error_append(err, "; %s is written but may not survive a crash", path);
    return TARN_UNDECIDED;
}
