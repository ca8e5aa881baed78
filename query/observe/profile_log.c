/* This goes around the storage interface, which has neither appending nor permissions. */
#include "observe/profile_log.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "observe/profile_json.h"

/* A log this long becomes the older one, in place of the one before. */
#define LONGEST_LOG ((off_t)2 << 20)

typedef struct {
    char text[PATH_MAX];
} log_path;

static void close_descriptor(const int *descriptor) {
    if (*descriptor >= 0) close(*descriptor);
}

static log_path path_of(const tarn_session *session, const char *age) {
    log_path path;
    if (snprintf(path.text, sizeof path.text, "%s/_tarn_profiles.%u.%s.jsonl", session->warehouse, geteuid(),
                 age) >= PATH_MAX)
        path.text[0] = '\0';
    return path;
}

/* In a shared warehouse, a file of that name may be someone else's trap. */
static int open_own(const log_path *path, int flags, struct stat *about) {
    int descriptor = open(path->text, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
    if (descriptor < 0) return -1;
    if (!fstat(descriptor, about) && S_ISREG(about->st_mode) && about->st_uid == geteuid() &&
        about->st_nlink == 1 && !(about->st_mode & 077))
        return descriptor;
    close(descriptor);
    return -1;
}

/* A folder becomes a warehouse by its first write; reading, or failing, leaves nothing new in it. */
static bool may_create_log(const tarn_session *session, tarn_status status) {
    char catalog[PATH_MAX];
    return !status &&
           snprintf(catalog, sizeof catalog, "%s/" TARN_CATALOG_FOLDER, session->warehouse) < PATH_MAX &&
           !access(catalog, F_OK);
}

void tarn_profile_record(tarn_run *run, tarn_status status) {
    tarn_query *q = &run->query;
    const tarn_session *session = q->session;
    if (!run->plans.count) return;
    struct stat about;
    log_path path = path_of(session, "new");
    SCOPED(close_descriptor) int log = -1;
    if (session->config.keeps_profiles && !strstr(session->warehouse, "://")) {
        log = open_own(&path, O_WRONLY | O_APPEND, &about);
        if (log < 0 && may_create_log(session, status))
            log = open_own(&path, O_WRONLY | O_APPEND | O_CREAT, &about);
    }
    if (log < 0 && !session->profile) return;

    SCOPED(tarn_buffer_done) tarn_buffer line = {.budget = q->env.budget};
    tarn_error ignored, *failure = q->err;
    q->err = &ignored;
    bool is_written = tarn_profile_json(run, status ? failure : NULL, &line) == TARN_OK;
    q->err = failure;
    if (is_written && session->profile)
        session->profile(session->notice_context, (const char *)line.data, line.size);
    if (is_written && log >= 0 && write(log, line.data, line.size) > 0 &&
        about.st_size + (off_t)line.size > LONGEST_LOG)
        rename(path.text, path_of(session, "old").text);
}

tarn_status tarn_profile_log_read(const tarn_query *q, tarn_buffer *out) {
    static const char *const ages[] = {"old", "new"};
    for (size_t i = 0; i < COUNT_OF(ages); i++) {
        struct stat about;
        log_path path = path_of(q->session, ages[i]);
        SCOPED(close_descriptor) int log = open_own(&path, O_RDONLY, &about);
        if (log < 0) continue;
        TRY(tarn_buffer_reserve(out, out->size + (size_t)about.st_size, q->err));
        ssize_t got = read(log, out->data + out->size, (size_t)about.st_size);
        out->size += (size_t)MAX(got, 0);
        TRY(tarn_buffer_append(out, "\n", 1, q->err));
    }
    return TARN_OK;
}
