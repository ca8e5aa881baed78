#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "exec/spill/spill_file.h"
#include "io/local.h"
#include "io/memory_file.h"
#include "scan/text_scan.h"

#define BLOCK_BYTES ((size_t)1 << 20)
#define CANCEL_CHECK_MILLIS 100

struct tarn_text_pipe {
    tarn_text_pipe *next;
    tarn_spill_file copy;
    tarn_file *file;
    char path[];
};

static int read_copy(void *context, uint64_t offset, void *into, size_t size) {
    const tarn_text_pipe *pipe = context;
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pread(pipe->copy.descriptor, (char *)into + done, size - done, (off_t)(offset + done));
        if (count > 0)
            done += (size_t)count;
        else if (!count || errno != EINTR)
            return count ? errno : EIO;
    }
    return 0;
}

static tarn_status copy_all(tarn_query *q, int descriptor, const char *name, tarn_spill_file *copy) {
    SCOPED(tarn_buffer_done) tarn_buffer block = {.budget = q->env.budget};
    TRY(tarn_buffer_reserve(&block, BLOCK_BYTES, q->err));
    for (;;) {
        TRY(tarn_check_cancel(&q->env, q->err));
        if (poll(&(struct pollfd){descriptor, POLLIN}, 1, CANCEL_CHECK_MILLIS) <= 0) continue;
        ssize_t count = read(descriptor, block.data, BLOCK_BYTES);
        if (count < 0 && (errno == EINTR || errno == EAGAIN)) continue;
        if (count <= 0) return count ? tarn_fail_errno(q->err, errno, "read", name) : TARN_OK;
        uint64_t offset;
        block.size = (size_t)count;
        TRY(tarn_spill_file_write(copy, &block, &offset, q->err));
    }
}

static tarn_status copy_pipe(tarn_query *q, tarn_text_state *state, tarn_text_pipe *pipe) {
    bool standard = strcmp(pipe->path, "-") == 0;
    const char *name = standard ? "standard input" : pipe->path;
    SCOPED(tarn_descriptor_closep)
    int descriptor = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : open(pipe->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) return tarn_fail_errno(q->err, errno, "open", name);
    TRY(copy_all(q, descriptor, name, &pipe->copy));
    return tarn_callback_file_new(state->budget, name, pipe->copy.size, read_copy, pipe, &pipe->file, q->err);
}

tarn_status tarn_text_open_pipe(tarn_query *q, tarn_text_state *state, const char *path, tarn_file **out) {
    *out = NULL;
    for (tarn_text_pipe *pipe = state->pipes; pipe && !*out; pipe = pipe->next)
        if (strcmp(pipe->path, path) == 0) *out = pipe->file;
    struct stat info;
    if (*out || (strcmp(path, "-") != 0 && (stat(path, &info) || !S_ISFIFO(info.st_mode)))) return TARN_OK;
    size_t size = strlen(path) + 1;
    tarn_text_pipe *pipe = tarn_object_alloc(state->budget, sizeof *pipe + size);
    TRY_ALLOC(pipe, q->err);
    memcpy(pipe->path, path, size);
    tarn_spill_file_init(&pipe->copy, q->settings->temp_folder, false);
    pipe->next = state->pipes;
    state->pipes = pipe;
    TRY(copy_pipe(q, state, pipe));
    *out = pipe->file;
    return TARN_OK;
}

void tarn_text_close_pipes(tarn_text_state *state) {
    while (state->pipes) {
        tarn_text_pipe *pipe = state->pipes;
        state->pipes = pipe->next;
        tarn_file_closep(&pipe->file);
        tarn_spill_file_done(&pipe->copy);
        tarn_object_free(pipe);
    }
}
