/* Thrift's compact protocol. Reader and writer both remember a failure and then do nothing, so that a whole
 * struct is handled with one check at its end. */
#pragma once

#include "core/cursor.h"
#include "core/memory.h"

#define TARN_THRIFT_MAX_DEPTH 32

typedef enum {
    TARN_THRIFT_STOP,
    TARN_THRIFT_TRUE, /* also the element type of a list of booleans */
    TARN_THRIFT_FALSE,
    TARN_THRIFT_BYTE,
    TARN_THRIFT_I16,
    TARN_THRIFT_I32,
    TARN_THRIFT_I64,
    TARN_THRIFT_DOUBLE,
    TARN_THRIFT_BINARY,
    TARN_THRIFT_LIST,
    TARN_THRIFT_SET,
    TARN_THRIFT_MAP,
    TARN_THRIFT_STRUCT,
    TARN_THRIFT_UUID,
} tarn_thrift_type;

/* Reading:  for (tarn_thrift_field f = {0}; tarn_thrift_next(&r, &f);)
 *               if (f.id == 1) size = tarn_thrift_i32(&r, f.type); else tarn_thrift_skip(&r, f.type);
 * Each read is given the type that the bytes claim, and fails if that is not its kind. */
typedef struct {
    const uint8_t *at, *end;
    bool failed;
} tarn_thrift_reader;

typedef struct {
    int32_t id;
    tarn_thrift_type type;
} tarn_thrift_field;

/* Moves to a struct's next field; false at its end or after a failure. */
bool tarn_thrift_next(tarn_thrift_reader *r, tarn_thrift_field *field);

/* Checks that a struct follows, whose fields tarn_thrift_next then gives. */
void tarn_thrift_enter(tarn_thrift_reader *r, tarn_thrift_type type);

int64_t tarn_thrift_i64(tarn_thrift_reader *r, tarn_thrift_type type); /* of any integer type */
int32_t tarn_thrift_i32(tarn_thrift_reader *r, tarn_thrift_type type);
bool tarn_thrift_bool(tarn_thrift_reader *r, tarn_thrift_type type); /* a field's; not a list's element */
tarn_cursor tarn_thrift_binary(tarn_thrift_reader *r, tarn_thrift_type type);

/* The number of elements, which is never above the number of bytes left. */
size_t tarn_thrift_list(tarn_thrift_reader *r, tarn_thrift_type type, tarn_thrift_type *element);
void tarn_thrift_skip(tarn_thrift_reader *r, tarn_thrift_type type);

/* TARN_CORRUPT if anything failed. */
MUST_USE tarn_status tarn_thrift_check(const tarn_thrift_reader *r, tarn_error *err);

/* Writing: start with `{.out = &buffer, .err = err}`, write, then return `status`. Fields go in rising order
 * of id. The id TARN_THRIFT_BARE writes a value alone: an element of a list, or the outermost struct. */
#define TARN_THRIFT_BARE 0

typedef struct {
    tarn_buffer *out;
    tarn_error *err;
    tarn_status status;
    int depth;
    int32_t last_id[TARN_THRIFT_MAX_DEPTH];
} tarn_thrift_writer;

void tarn_thrift_write_bool(tarn_thrift_writer *w, int32_t id, bool value);
void tarn_thrift_write_byte(tarn_thrift_writer *w, int32_t id, int8_t value);
void tarn_thrift_write_i32(tarn_thrift_writer *w, int32_t id, int32_t value);
void tarn_thrift_write_i64(tarn_thrift_writer *w, int32_t id, int64_t value);
void tarn_thrift_write_binary(tarn_thrift_writer *w, int32_t id, const void *bytes, size_t size);
void tarn_thrift_write_text(tarn_thrift_writer *w, int32_t id, const char *text);
void tarn_thrift_write_list(tarn_thrift_writer *w, int32_t id, tarn_thrift_type element, size_t count);
void tarn_thrift_begin_struct(tarn_thrift_writer *w, int32_t id);
void tarn_thrift_end_struct(tarn_thrift_writer *w);

/* A field whose value is already encoded. */
void tarn_thrift_write_encoded(tarn_thrift_writer *w, int32_t id, tarn_thrift_type type, const void *bytes,
                               size_t size);
