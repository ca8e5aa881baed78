/* Text files read as one table, in parallel and in bounded memory. Opening finds each file's layout and the
 * columns' types; a pass then hands the text to its readers in pieces of whole records. */
#pragma once

#include "core/vector.h"
#include "io/store.h"
#include "text/field.h"
#include "text/layout.h"

#define TARN_TEXT_MAX_RECORD_BYTES ((size_t)64 << 20)

typedef struct {
    const char *path;
    uint64_t size;
    tarn_file *opened; /* NULL, or the contents, borrowed, for a path that the store does not hold */
    /* Opening sets these. */
    tarn_text_layout layout;
    const uint32_t *places; /* CSV: for each of the file's columns, its place among the input's */
} tarn_text_file;

typedef enum {
    TARN_TYPES_KNOWN,
    TARN_TYPES_GUESSED, /* from samples; not all input has been checked against them */
    TARN_TYPES_WRONG,   /* a reader met a misfit, and failed */
} tarn_text_guess;

/* The caller sets the first group of members, which are borrowed, and zeroes the rest. */
typedef struct {
    const tarn_env *env;
    tarn_text_options options;
    tarn_text_file *files;
    size_t file_count;
    const tarn_type *schema; /* NULL, or the columns */
    const tarn_type *target; /* NULL, or spellings and types for those columns that it names */
    bool keeps_going;        /* bad rows are passed over */

    tarn_text_field *known_fields; /* from headers and the schema alone, without evidence */
    tarn_text_field *root;         /* its format's type is the schema */
    _Atomic tarn_text_guess guess;
} tarn_text_input;

/* What is found lives in `arena`. */
MUST_USE tarn_status tarn_text_input_open(tarn_text_input *input, bool may_guess, tarn_arena *arena,
                                          tarn_error *err);

/* Ends the guessing, by reading everything. Readers may be at work. */
MUST_USE tarn_status tarn_text_input_confirm(tarn_text_input *input, tarn_error *err);

/* One reading of the input, shared by its threads. */
typedef struct tarn_text_pass tarn_text_pass;

/* `wanted` has a flag for each column, and is borrowed. `rejects` is NULL, or a path for the bad rows; that
 * file appears when the last piece has been read. */
MUST_USE tarn_status tarn_text_pass_new(tarn_text_input *input, const bool *wanted, const char *rejects,
                                        tarn_text_pass **out, tarn_error *err);
void tarn_text_pass_freep(tarn_text_pass **pass); /* accepts a pointer to NULL */

/* One thread's part in a pass. */
typedef struct tarn_text_reader tarn_text_reader;

MUST_USE tarn_status tarn_text_reader_new(tarn_text_pass *pass, tarn_text_reader **out, tarn_error *err);
void tarn_text_reader_freep(tarn_text_reader **reader); /* accepts a pointer to NULL */

typedef struct {
    tarn_batch batch; /* of all columns; those not wanted may be zeroed. It may have no rows */
    size_t file;
    uint64_t piece;                            /* pieces are taken in the order of the input */
    uint64_t bytes_read, bad_rows, blank_rows; /* since the last call */
    bool ended;                                /* there is no batch, and no more for this reader */
} tarn_text_rows;

/* The batch lasts until the next call. */
MUST_USE tarn_status tarn_text_reader_next(tarn_text_reader *reader, tarn_text_rows *out, tarn_error *err);

/* Appends a line for people on what was decided. */
MUST_USE tarn_status tarn_text_input_describe(const tarn_text_input *input, tarn_buffer *out,
                                              tarn_error *err);
