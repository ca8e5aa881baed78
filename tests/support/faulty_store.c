#include "support/faulty_store.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <unistd.h>

/* Counts a call, and fails it if its time has come. */
static tarn_status count_call(test_faulty_store *faulty, tarn_error *err) {
    if (faulty->before_call) faulty->before_call(faulty);
    long call = ++faulty->calls;
    bool fails = faulty->fail_at &&
                 (faulty->fault == TEST_FAIL_FOR_GOOD ? call >= faulty->fail_at : call == faulty->fail_at);
    return fails ? tarn_fail(err, TARN_IO, "IO_ERROR", "call %ld of the store fails", call) : TARN_OK;
}

static void note_unsynced(test_faulty_store *faulty, const char *path) {
    pthread_mutex_lock(&faulty->lock);
    cr_assert_lt(faulty->unsynced_count, COUNT_OF(faulty->unsynced));
    faulty->unsynced[faulty->unsynced_count++] = strdup(path);
    pthread_mutex_unlock(&faulty->lock);
}

typedef struct {
    tarn_file file;
    tarn_file *inner;
    test_faulty_store *faulty;
} faulty_file;

static tarn_status read_file(tarn_file *file, const tarn_read *reads, size_t count, tarn_error *err) {
    faulty_file *own = (faulty_file *)file;
    TRY(count_call(own->faulty, err));
    return own->inner->read(own->inner, reads, count, err);
}

static void close_file(tarn_file *file) {
    tarn_file_closep(&((faulty_file *)file)->inner);
    free(file);
}

typedef struct {
    tarn_output output;
    tarn_output *inner;
    test_faulty_store *faulty;
} faulty_output;

static tarn_status write_output(tarn_output *output, const void *bytes, size_t size, tarn_error *err) {
    faulty_output *own = (faulty_output *)output;
    TRY(count_call(own->faulty, err));
    output->size += size;
    return own->inner->write(own->inner, bytes, size, err);
}

static tarn_status finish_output(tarn_output *output, tarn_error *err) {
    faulty_output *own = (faulty_output *)output;
    TRY(count_call(own->faulty, err));
    return own->inner->finish(own->inner, err);
}

/* This removes an unfinished file, as a power cut may. */
static void close_output(tarn_output *output) {
    tarn_output_closep(&((faulty_output *)output)->inner);
    free(output);
}

static tarn_output *wrap_output(test_faulty_store *faulty, tarn_output *inner) {
    faulty_output *own = malloc(sizeof *own);
    *own = (faulty_output){{inner->path, 0, write_output, finish_output, close_output}, inner, faulty};
    return &own->output;
}

/* Counts the call, then passes it on. */
#define FORWARD(operation, ...) \
    test_faulty_store *faulty = (test_faulty_store *)store; \
    TRY(count_call(faulty, err)); \
    TRY(faulty->inner->ops->operation(faulty->inner, __VA_ARGS__, err))

static tarn_status open_file(tarn_store *store, const char *path, tarn_file **out, tarn_error *err) {
    tarn_file *inner;
    FORWARD(open, path, &inner);
    faulty_file *own = malloc(sizeof *own);
    *own = (faulty_file){{inner->path, inner->size, read_file, close_file}, inner, faulty};
    *out = &own->file;
    return TARN_OK;
}

static tarn_status stat_file(tarn_store *store, const char *path, tarn_entry *out, tarn_error *err) {
    FORWARD(stat, path, out);
    return TARN_OK;
}

static tarn_status list_folder(tarn_store *store, const char *folder, tarn_list_options options,
                               tarn_arena *arena, tarn_entry_list *out, tarn_error *err) {
    FORWARD(list, folder, options, arena, out);
    return TARN_OK;
}

static tarn_status create_file(tarn_store *store, const char *path, tarn_output **out, tarn_error *err) {
    FORWARD(create, path, out);
    note_unsynced(faulty, path);
    *out = wrap_output(faulty, *out);
    return TARN_OK;
}

static tarn_status replace_file(tarn_store *store, const char *path, tarn_output **out, tarn_error *err) {
    FORWARD(replace, path, out);
    *out = wrap_output(faulty, *out);
    return TARN_OK;
}

static tarn_status put_if_absent(tarn_store *store, const char *path, const void *bytes, size_t size,
                                 tarn_error *err) {
    if (((test_faulty_store *)store)->before_put) ((test_faulty_store *)store)->before_put();
    FORWARD(put_if_absent, path, bytes, size);
    if (!count_call(faulty, err)) return TARN_OK;
    return tarn_fail(err, TARN_UNDECIDED, "COMMIT_UNDECIDED", "the store's answer is lost");
}

static tarn_status mark_file(tarn_store *store, const char *path, tarn_error *err) {
    FORWARD(mark, path);
    note_unsynced(faulty, path);
    return TARN_OK;
}

static tarn_status sync_folder(tarn_store *store, const char *folder, tarn_error *err) {
    FORWARD(sync_folder, folder);
    size_t length = strlen(folder);
    pthread_mutex_lock(&faulty->lock);
    for (size_t i = faulty->unsynced_count; i-- > 0;) {
        char *path = faulty->unsynced[i];
        if (strncmp(path, folder, length) != 0 || strrchr(path, '/') != path + length) continue;
        faulty->unsynced[i] = faulty->unsynced[--faulty->unsynced_count];
        free(path);
    }
    pthread_mutex_unlock(&faulty->lock);
    return TARN_OK;
}

static tarn_status remove_file(tarn_store *store, const char *path, tarn_error *err) {
    FORWARD(remove, path);
    return TARN_OK;
}

static void free_nothing(UNUSED tarn_store *store) {}

void test_faulty_store_init(test_faulty_store *faulty, tarn_store *inner, test_fault fault, long fail_at) {
    static const tarn_store_ops ops = {.open = open_file,
                                       .stat = stat_file,
                                       .list = list_folder,
                                       .create = create_file,
                                       .replace = replace_file,
                                       .put_if_absent = put_if_absent,
                                       .mark = mark_file,
                                       .sync_folder = sync_folder,
                                       .remove = remove_file,
                                       .free = free_nothing};
    *faulty = (test_faulty_store){{&ops}, inner, fault, fail_at, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void test_faulty_store_cut_power(test_faulty_store *faulty) {
    while (faulty->unsynced_count) {
        char *path = faulty->unsynced[--faulty->unsynced_count];
        unlink(path);
        free(path);
    }
}
