/* Reading an object by ranges. Each names the version that was opened, so one that is replaced is an
 * error. */
#include <stdlib.h>

#include "s3/objects.h"

#define TAIL_BYTES ((uint64_t)64 << 10)
#define WHOLE_UP_TO ((uint64_t)1 << 20)

/* Reading through a gap this small is quicker than another request; a range this long is quicker in parts. */
#define LONGEST_GAP ((uint64_t)256 << 10)
#define PART_BYTES ((uint64_t)4 << 20)
#define PARTS_AT_ONCE 16

typedef struct {
    tarn_file file;
    tarn_s3_request *tail;
} object;

/* One request, and the reads that it serves. If they are several, it goes to a buffer first. */
typedef struct {
    uint64_t offset, size;
    const tarn_read *reads;
    size_t read_count;
    tarn_s3_request *request;
} part;

typedef struct {
    part items[PARTS_AT_ONCE];
    size_t count;
} flight;

static void flight_done(flight *f) {
    while (f->count) tarn_s3_request_freep(&f->items[--f->count].request);
}

static tarn_status land(flight *f, tarn_error *err) {
    for (const part *p = f->items; p < f->items + f->count; p++) {
        tarn_status status = tarn_s3_wait(p->request, err);
        if (status == TARN_EXISTS)
            return tarn_fail(err, TARN_IO, "IO_ERROR", "%s was replaced while it was being read",
                             p->request->path);
        TRY(status);
        if (p->request->received != p->size)
            return tarn_fail(err, TARN_IO, "IO_ERROR",
                             "the store gave %zu bytes of %s for a range of %" PRIu64, p->request->received,
                             p->request->path, p->size);
        for (const tarn_read *read = p->reads; p->read_count > 1 && read < p->reads + p->read_count; read++)
            memcpy(read->into, p->request->body.data + (read->offset - p->offset), read->size);
    }
    flight_done(f);
    return TARN_OK;
}

static tarn_status launch(const object *o, flight *f, part p, tarn_error *err) {
    if (f->count == PARTS_AT_ONCE) TRY(land(f, err));
    TRY(tarn_s3_request_new(o->tail->client, "GET", o->file.path, &p.request, err));
    f->items[f->count++] = p;
    tarn_s3_request *request = p.request;
    TRY_ALLOC(request->headers[0] = tarn_arena_printf(&request->arena, "Range: bytes=%" PRIu64 "-%" PRIu64,
                                                      p.offset, p.offset + p.size - 1),
              err);
    if (*o->tail->etag)
        TRY_ALLOC(request->headers[1] = tarn_arena_printf(&request->arena, "If-Match: %s", o->tail->etag),
                  err);
    request->most_bytes = p.size;
    if (p.read_count == 1)
        request->into = p.reads->into + (p.offset - p.reads->offset);
    else
        TRY(tarn_buffer_reserve(&request->body, p.size, err));
    return tarn_s3_send(request, err);
}

static int compare_reads(const void *a, const void *b) {
    return (((const tarn_read *)a)->offset > ((const tarn_read *)b)->offset) -
           (((const tarn_read *)a)->offset < ((const tarn_read *)b)->offset);
}

/* Serves what lies in the tail, and lists the rest in order. */
static size_t take_from_tail(const object *o, const tarn_read *reads, size_t count, tarn_read *rest) {
    uint64_t tail_start = o->file.size - o->tail->body.size;
    size_t left = 0;
    for (const tarn_read *read = reads; read < reads + count; read++) {
        size_t before = read->offset < tail_start ? MIN(tail_start - read->offset, read->size) : 0;
        if (before < read->size)
            memcpy(read->into + before, o->tail->body.data + (read->offset + before - tail_start),
                   read->size - before);
        if (before) rest[left++] = (tarn_read){read->offset, before, read->into};
    }
    qsort(rest, left, sizeof *rest, compare_reads);
    return left;
}

static tarn_status read_ranges(tarn_file *file, const tarn_read *reads, size_t count, tarn_error *err) {
    const object *o = (const object *)file;
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = o->tail->client->env.budget};
    SCOPED(flight_done) flight f = {0};
    tarn_read *rest;
    TRY(tarn_file_check_reads(file, reads, count, err));
    NEW(rest, count, &arena, err);
    count = take_from_tail(o, reads, count, rest);
    for (size_t first = 0, next; first < count; first = next) {
        uint64_t start = rest[first].offset, end = start + rest[first].size;
        for (next = first + 1; next < count && rest[next].offset <= end + LONGEST_GAP; next++) {
            uint64_t joined_end = MAX(end, rest[next].offset + rest[next].size);
            if (joined_end - start > PART_BYTES) break;
            end = joined_end;
        }
        for (; start < end; start += PART_BYTES)
            TRY(launch(o, &f, (part){start, MIN(end - start, PART_BYTES), rest + first, next - first}, err));
    }
    return land(&f, err);
}

static void close_object(tarn_file *file) {
    tarn_s3_request_freep(&((object *)file)->tail);
    tarn_object_free(file);
}

tarn_status tarn_s3_begin_open(tarn_s3_client *client, const char *path, uint64_t size, tarn_s3_request **out,
                               tarn_error *err) {
    SCOPED(tarn_s3_request_freep) tarn_s3_request *request = NULL;
    uint64_t wanted = size <= WHOLE_UP_TO ? MAX(size, TAIL_BYTES) : TAIL_BYTES;
    TRY(tarn_s3_request_new(client, "GET", path, &request, err));
    TRY_ALLOC(request->headers[0] = tarn_arena_printf(&request->arena, "Range: bytes=-%" PRIu64, wanted),
              err);
    TRY(tarn_buffer_reserve(&request->body, size ? MIN(size, wanted) : 0, err));
    TRY(tarn_s3_send(request, err));
    *out = TAKE(request);
    return TARN_OK;
}

tarn_status tarn_s3_end_open(tarn_s3_request **request, tarn_file **out, tarn_error *err) {
    SCOPED(tarn_s3_request_freep) tarn_s3_request *tail = TAKE(*request);
    tarn_status status = tarn_s3_wait(tail, err);
    /* No range fits an empty object. */
    if (status && status != TARN_CANCELLED && tail->status == 416)
        tail->body.size = tail->object_size = 0;
    else
        TRY(status);
    if (tail->object_size > INT64_MAX) /* sums of offsets must not wrap */
        return tarn_fail(err, TARN_IO, "IO_ERROR", "the store gives %s an impossible size", tail->path);
    object *o;
    TRY_ALLOC(o = tarn_object_alloc(tail->client->env.budget, sizeof *o), err);
    o->file = (tarn_file){tail->path, MAX(tail->object_size, tail->body.size), read_ranges, close_object};
    o->tail = TAKE(tail);
    *out = &o->file;
    return TARN_OK;
}
