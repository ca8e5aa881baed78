#include "parquet/thrift.h"

#include "parquet/varint.h"

#define LONG_LIST 15 /* in a list's first byte: the count follows */

static uint64_t reject(tarn_thrift_reader *r) {
    r->failed = true;
    r->at = r->end;
    return 0;
}

static inline uint8_t read_byte(tarn_thrift_reader *r) {
    return LIKELY(r->at < r->end) ? *r->at++ : (uint8_t)reject(r);
}

static inline uint64_t read_varint(tarn_thrift_reader *r) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = read_byte(r);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) return value;
    }
    return reject(r);
}

static inline int64_t read_zigzag(tarn_thrift_reader *r) {
    uint64_t value = read_varint(r);
    return (int64_t)(value >> 1 ^ -(value & 1));
}

static inline void advance(tarn_thrift_reader *r, uint64_t size) {
    if (UNLIKELY(size > (size_t)(r->end - r->at)))
        reject(r);
    else
        r->at += size;
}

bool tarn_thrift_next(tarn_thrift_reader *r, tarn_thrift_field *field) {
    uint8_t header = read_byte(r);
    field->type = header & 15;
    if (field->type == TARN_THRIFT_STOP) return false;
    field->id = (int16_t)(header >> 4 ? field->id + (header >> 4) : read_zigzag(r));
    return !r->failed;
}

void tarn_thrift_enter(tarn_thrift_reader *r, tarn_thrift_type type) {
    if (type != TARN_THRIFT_STRUCT) reject(r);
}

int64_t tarn_thrift_i64(tarn_thrift_reader *r, tarn_thrift_type type) {
    if (type == TARN_THRIFT_BYTE) return (int8_t)read_byte(r);
    return type >= TARN_THRIFT_I16 && type <= TARN_THRIFT_I64 ? read_zigzag(r) : (int64_t)reject(r);
}

int32_t tarn_thrift_i32(tarn_thrift_reader *r, tarn_thrift_type type) {
    int64_t value = tarn_thrift_i64(r, type);
    return value == (int32_t)value ? (int32_t)value : (int32_t)reject(r);
}

bool tarn_thrift_bool(tarn_thrift_reader *r, tarn_thrift_type type) {
    if (type != TARN_THRIFT_TRUE && type != TARN_THRIFT_FALSE) reject(r);
    return type == TARN_THRIFT_TRUE;
}

tarn_cursor tarn_thrift_binary(tarn_thrift_reader *r, tarn_thrift_type type) {
    uint64_t size = type == TARN_THRIFT_BINARY ? read_varint(r) : reject(r);
    const uint8_t *start = r->at;
    advance(r, size);
    return (tarn_cursor){start, r->failed ? 0 : size};
}

static inline size_t read_list_header(tarn_thrift_reader *r, tarn_thrift_type *element) {
    uint8_t header = read_byte(r);
    *element = header & 15;
    uint64_t count = header >> 4 == LONG_LIST ? read_varint(r) : (uint64_t)(header >> 4);
    return count <= (size_t)(r->end - r->at) ? count : reject(r);
}

size_t tarn_thrift_list(tarn_thrift_reader *r, tarn_thrift_type type, tarn_thrift_type *element) {
    if (type != TARN_THRIFT_LIST && type != TARN_THRIFT_SET) reject(r);
    return read_list_header(r, element);
}

/* Opening a wide file is mostly skipping, so these pass the position in a register; NULL is failure. */
static const uint8_t *skip_container(const uint8_t *at, const uint8_t *end, tarn_thrift_type type, int depth);

static ALWAYS_INLINE const uint8_t *skip_varint(const uint8_t *at, const uint8_t *end) {
    while (at < end)
        if (*at++ < 0x80) return at;
    return NULL;
}

static ALWAYS_INLINE const uint8_t *skip_value(const uint8_t *at, const uint8_t *end, tarn_thrift_type type,
                                               int depth) {
    if (type >= TARN_THRIFT_I16 && type <= TARN_THRIFT_I64) return skip_varint(at, end);
    if (type == TARN_THRIFT_BINARY && at < end && *at < 0x80) return *at < end - at ? at + 1 + *at : NULL;
    if (type == TARN_THRIFT_TRUE || type == TARN_THRIFT_FALSE) return at;
    return skip_container(at, end, type, depth + 1);
}

static ALWAYS_INLINE const uint8_t *skip_element(const uint8_t *at, const uint8_t *end, tarn_thrift_type type,
                                                 int depth) {
    return skip_value(at, end,
                      type == TARN_THRIFT_TRUE || type == TARN_THRIFT_FALSE ? TARN_THRIFT_BYTE : type, depth);
}

static const uint8_t *skip_rare(const uint8_t *at, const uint8_t *end, tarn_thrift_type type, int depth) {
    tarn_thrift_reader r = {at, end};
    switch (type) {
    case TARN_THRIFT_BYTE: advance(&r, 1); break;
    case TARN_THRIFT_DOUBLE: advance(&r, 8); break;
    case TARN_THRIFT_UUID: advance(&r, 16); break;
    case TARN_THRIFT_BINARY: advance(&r, read_varint(&r)); break;
    case TARN_THRIFT_MAP: {
        uint64_t count = read_varint(&r);
        uint8_t types = count ? read_byte(&r) : 0;
        for (; count && r.at; count--) {
            r.at = skip_element(r.at, end, types >> 4, depth);
            if (r.at) r.at = skip_element(r.at, end, types & 15, depth);
        }
        break;
    }
    default: return NULL;
    }
    return r.failed ? NULL : r.at;
}

static const uint8_t *skip_container(const uint8_t *at, const uint8_t *end, tarn_thrift_type type,
                                     int depth) {
    if (depth > TARN_THRIFT_MAX_DEPTH) return NULL;
    if (type == TARN_THRIFT_STRUCT) {
        while (at && at < end) {
            uint8_t header = *at++;
            if ((header & 15) == TARN_THRIFT_STOP) return at;
            if (UNLIKELY(header < 16) && !(at = skip_varint(at, end))) break;
            at = skip_value(at, end, header & 15, depth);
        }
        return NULL;
    }
    if (type != TARN_THRIFT_LIST && type != TARN_THRIFT_SET) return skip_rare(at, end, type, depth);
    tarn_thrift_reader r = {at, end};
    tarn_thrift_type element;
    size_t count = read_list_header(&r, &element);
    for (at = r.failed ? NULL : r.at; count && at; count--) at = skip_element(at, end, element, depth);
    return at;
}

void tarn_thrift_skip(tarn_thrift_reader *r, tarn_thrift_type type) {
    const uint8_t *after = skip_value(r->at, r->end, type, 0);
    if (after)
        r->at = after;
    else
        reject(r);
}

tarn_status tarn_thrift_check(const tarn_thrift_reader *r, tarn_error *err) {
    return r->failed ? tarn_fail(err, TARN_CORRUPT, "CORRUPT_FILE", "metadata is damaged or ends early")
                     : TARN_OK;
}

static void write_bytes(tarn_thrift_writer *w, const void *bytes, size_t size) {
    if (!w->status) w->status = tarn_buffer_append(w->out, bytes, size, w->err);
}

static void write_byte(tarn_thrift_writer *w, uint8_t byte) {
    write_bytes(w, &byte, 1);
}

static void write_varint(tarn_thrift_writer *w, uint64_t value) {
    uint8_t bytes[TARN_LONGEST_VARINT];
    write_bytes(w, bytes, (size_t)(tarn_put_varint(bytes, value) - bytes));
}

static void write_zigzag(tarn_thrift_writer *w, int64_t value) {
    write_varint(w, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

static void write_field(tarn_thrift_writer *w, int32_t id, tarn_thrift_type type) {
    if (id == TARN_THRIFT_BARE) return;
    int32_t step = id - w->last_id[w->depth];
    w->last_id[w->depth] = id;
    if (step > 0 && step <= 15) {
        write_byte(w, (uint8_t)(step << 4 | type));
    } else {
        write_byte(w, type);
        write_zigzag(w, id);
    }
}

void tarn_thrift_write_bool(tarn_thrift_writer *w, int32_t id, bool value) {
    tarn_thrift_type type = value ? TARN_THRIFT_TRUE : TARN_THRIFT_FALSE;
    if (id == TARN_THRIFT_BARE)
        write_byte(w, type);
    else
        write_field(w, id, type);
}

void tarn_thrift_write_byte(tarn_thrift_writer *w, int32_t id, int8_t value) {
    tarn_thrift_write_encoded(w, id, TARN_THRIFT_BYTE, &value, 1);
}

void tarn_thrift_write_i32(tarn_thrift_writer *w, int32_t id, int32_t value) {
    write_field(w, id, TARN_THRIFT_I32);
    write_zigzag(w, value);
}

void tarn_thrift_write_i64(tarn_thrift_writer *w, int32_t id, int64_t value) {
    write_field(w, id, TARN_THRIFT_I64);
    write_zigzag(w, value);
}

void tarn_thrift_write_binary(tarn_thrift_writer *w, int32_t id, const void *bytes, size_t size) {
    write_field(w, id, TARN_THRIFT_BINARY);
    write_varint(w, size);
    write_bytes(w, bytes, size);
}

void tarn_thrift_write_text(tarn_thrift_writer *w, int32_t id, const char *text) {
    tarn_thrift_write_binary(w, id, text, strlen(text));
}

void tarn_thrift_write_list(tarn_thrift_writer *w, int32_t id, tarn_thrift_type element, size_t count) {
    write_field(w, id, TARN_THRIFT_LIST);
    write_byte(w, (uint8_t)(MIN(count, LONG_LIST) << 4 | element));
    if (count >= LONG_LIST) write_varint(w, count);
}

void tarn_thrift_begin_struct(tarn_thrift_writer *w, int32_t id) {
    assert(w->depth + 1 < TARN_THRIFT_MAX_DEPTH);
    write_field(w, id, TARN_THRIFT_STRUCT);
    w->last_id[++w->depth] = 0;
}

void tarn_thrift_end_struct(tarn_thrift_writer *w) {
    assert(w->depth > 0);
    write_byte(w, TARN_THRIFT_STOP);
    w->depth--;
}

void tarn_thrift_write_encoded(tarn_thrift_writer *w, int32_t id, tarn_thrift_type type, const void *bytes,
                               size_t size) {
    write_field(w, id, type);
    write_bytes(w, bytes, size);
}
