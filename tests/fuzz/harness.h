/* What the fuzz targets share. A target is linked with libFuzzer, or with replay.c. */
#pragma once

#include "core/cursor.h"
#include "memory_store.h"
#include "tarn/tarn.h"

#define FUZZ_MEMORY ((size_t)64 << 20)
#define FUZZ_MOST_ROWS 5000 /* a few bytes can rightly stand for billions */

/* Nothing can exist below this, should a path ever reach the real file system. */
#define FUZZ_ROOT "/dev/null"

/* Each target defines these two. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
void fuzz_make_seeds(void);

/* libFuzzer calls this first. With TARN_FUZZ_SEEDS set to a folder, writes the seeds there and exits. */
int LLVMFuzzerInitialize(int *argc, char ***argv);

/* For fuzz_make_seeds. The seed is `lead`, then the bytes. */
void fuzz_add_seed(const char *lead, const void *bytes, size_t size);

const tarn_cursor *fuzz_seeds(size_t *count);

_Noreturn PRINTF_LIKE(1) void fuzz_fail(const char *format, ...);

/* Expects a `tarn_error err` in scope. */
#define FUZZ_MUST(call) \
    do { \
        if ((call) != TARN_OK) fuzz_fail("%s: [%s] %s", #call, err.error_class, err.message); \
    } while (0)

/* A failure must come with a class and a message. */
tarn_status fuzz_check_outcome(tarn_status status, const tarn_error *err);
void fuzz_check_all_freed(const tarn_budget *budget);

/* A session of one thread on the memory store. `setting` may be NULL. */
tarn_session *fuzz_session_open(const tarn_pair *setting);
void fuzz_session_closep(tarn_session **session);

/* Renders the rows, so that every value is looked at. */
const tarn_receiver *fuzz_receiver(void);

tarn_status fuzz_sql(tarn_session *session, const char *text, size_t length);

/* For making seeds: must succeed. `output_file` may be NULL. */
void fuzz_prepare(tarn_session *session, const char *text, const char *output_file);

/* Queries whose results, between them, have every type and shape of data. NULL ends the list. */
extern const char *const fuzz_sample_queries[];
