/* Each vector, parents before children, is a header, then its nulls, values and long text, each aligned. */
#include "exec/spill/chunk.h"

#include "core/gather.h"

#define ALIGNMENT 16

typedef struct {
    uint64_t text_bytes;
    uint32_t child_rows;
    uint16_t has_nulls, is_absent;
} vector_header;

typedef struct {
    vector_header header;
    const tarn_vector *vector;
    const uint32_t *entries; /* NULL: the first `count` */
    size_t count;
} part;

typedef struct {
    TARN_LIST(part) parts;
    size_t size;
    tarn_arena *scratch;
    tarn_error *err;
} layout;

static _Alignas(ALIGNMENT) const uint8_t absent_entry[TARN_PADDING] = {1};

tarn_vector tarn_absent_vector(void) {
    return (tarn_vector){tarn_type_of(TARN_NULL), TARN_CONSTANT, 1, (void *)absent_entry,
                         (uint8_t *)absent_entry};
}

bool tarn_vector_is_absent(const tarn_vector *v) {
    return v->data == absent_entry;
}

static size_t aligned(size_t size) {
    return tarn_round_up(size, ALIGNMENT);
}

static size_t entry_at(const part *p, size_t i) {
    return p->entries ? p->entries[i] : i;
}

static size_t long_bytes(const tarn_string *s) {
    return s->length & -(uint32_t)(s->length > TARN_INLINE_BYTES);
}

static tarn_status list_elements(layout *l, part *p, const uint32_t **out) {
    const tarn_range *ranges = p->vector->data;
    uint64_t total = 0;
    for (size_t i = 0; i < p->count; i++) total += ranges[entry_at(p, i)].length;
    if (total > UINT32_MAX) return tarn_fail_memory(l->err);
    uint32_t *elements;
    NEW_RAW(elements, total + 1, l->scratch, l->err);
    *out = elements;
    for (size_t i = 0; i < p->count; i++) {
        tarn_range range = ranges[entry_at(p, i)];
        for (uint32_t e = 0; e < range.length; e++) *elements++ = range.offset + e;
    }
    p->header.child_rows = (uint32_t)total;
    return TARN_OK;
}

static tarn_status lay_out(layout *l, const tarn_vector *v, const uint32_t *picks, size_t count) {
    bool is_absent = tarn_vector_is_absent(v);
    if (is_absent) count = 0;
    part p = {{0, (uint32_t)count, v->nulls != NULL, is_absent}, v, picks, count};
    if (v->shape != TARN_FLAT && count) {
        uint32_t *entries;
        NEW_RAW(entries, count, l->scratch, l->err);
        for (size_t i = 0; i < count; i++) entries[i] = (uint32_t)tarn_vector_entry(v, picks ? picks[i] : i);
        p.entries = entries;
    }
    const uint32_t *child_picks = p.entries;
    tarn_storage storage = tarn_type_storage(v->type);
    if (storage == TARN_RANGES) TRY(list_elements(l, &p, &child_picks));
    if (storage == TARN_VIEWS) {
        const tarn_string *strings = v->data;
        for (size_t i = 0; i < count; i++) p.header.text_bytes += long_bytes(&strings[entry_at(&p, i)]);
    }
    l->size += sizeof p.header + (v->nulls ? aligned(count) : 0) + aligned(count * tarn_type_width(v->type)) +
               aligned(p.header.text_bytes);
    PUSH(l->parts, l->scratch, l->err, p);
    for (size_t f = 0; f < v->type->field_count; f++)
        TRY(lay_out(l, &v->children[f], child_picks, p.header.child_rows));
    return TARN_OK;
}

/* Returns the end of what it wrote. */
static uint8_t *gather(const part *p, const void *from, size_t width, uint8_t *to) {
    size_t size = p->count * width;
    if (!size) return to;
    memset(to + aligned(size) - ALIGNMENT, 0, ALIGNMENT);
    if (p->entries)
        tarn_gather_items(to, from, width, p->entries, p->count);
    else
        memcpy(to, from, size);
    return to + aligned(size);
}

static void copy_text(tarn_string *strings, size_t count, uint8_t *text) {
    for (size_t i = 0; i < count; i++) {
        if (!long_bytes(&strings[i])) continue;
        uint8_t *end = tarn_string_copy_padded(text, &strings[i]);
        strings[i].pointer = (const char *)text;
        text = end;
    }
}

static uint8_t *write_part(const part *p, uint8_t *at) {
    const tarn_vector *v = p->vector;
    memcpy(at, &p->header, sizeof p->header);
    at += sizeof p->header;
    if (v->nulls) at = gather(p, v->nulls, 1, at);
    void *values = at;
    at = gather(p, v->data, tarn_type_width(v->type), at);
    if (tarn_type_storage(v->type) == TARN_RANGES) {
        tarn_range *ranges = values;
        for (uint32_t i = 0, offset = 0; i < p->count; offset += ranges[i++].length)
            ranges[i].offset = offset;
    }
    size_t text_size = aligned(p->header.text_bytes);
    if (text_size) {
        memset(at + text_size - ALIGNMENT, 0, ALIGNMENT);
        copy_text(values, p->count, at);
    }
    return at + text_size;
}

tarn_status tarn_chunk_pack(const tarn_batch *batch, const uint32_t *picks, size_t count, tarn_arena *scratch,
                            tarn_slab **slab, tarn_chunk_memory *out, size_t *size, tarn_error *err) {
    layout l = {.scratch = scratch, .err = err};
    for (size_t c = 0; c < batch->column_count; c++) TRY(lay_out(&l, &batch->columns[c], picks, count));
    *size = l.size;
    if (!l.size) return TARN_OK;
    TRY(tarn_chunk_memory_alloc(scratch->budget, slab, l.size, out, err));
    uint8_t *at = out->data;
    for (size_t i = 0; i < l.parts.count; i++) at = write_part(&l.parts.items[i], at);
    return TARN_OK;
}

static void fix_addresses(tarn_string *strings, size_t count, const uint8_t *text, tarn_chunk_fix fix) {
    for (size_t i = 0; i < count; i++) {
        if (!long_bytes(&strings[i])) continue;
        strings[i].pointer = fix == TARN_CHUNK_SET_ADDRESSES ? (const char *)text : NULL;
        text += strings[i].length;
    }
}

static tarn_status view_vector(uint8_t **at, const tarn_type *type, size_t rows, tarn_chunk_fix fix,
                               tarn_arena *arena, tarn_vector *out, tarn_error *err) {
    vector_header header;
    memcpy(&header, *at, sizeof header);
    *at += sizeof header;
    if (header.is_absent) {
        *out = tarn_absent_vector();
        return TARN_OK;
    }
    *out = (tarn_vector){.type = type, .entries = (uint32_t)rows, .nulls = header.has_nulls ? *at : NULL};
    if (header.has_nulls) *at += aligned(rows);
    out->data = *at;
    *at += aligned(rows * tarn_type_width(type));
    if (header.text_bytes && fix != TARN_CHUNK_KEEP_ADDRESSES) fix_addresses(out->data, rows, *at, fix);
    *at += aligned(header.text_bytes);
    if (type->field_count) NEW_RAW(out->children, type->field_count, arena, err);
    for (size_t f = 0; f < type->field_count; f++)
        TRY(view_vector(at, type->fields[f].type, header.child_rows, fix, arena, &out->children[f], err));
    return TARN_OK;
}

tarn_status tarn_chunk_view(uint8_t *block, const tarn_type *const *types, tarn_chunk_fix fix,
                            tarn_arena *arena, tarn_batch *out, tarn_error *err) {
    NEW_RAW(out->columns, out->column_count + 1, arena, err);
    for (size_t c = 0; c < out->column_count; c++)
        TRY(view_vector(&block, types[c], out->rows, fix, arena, &out->columns[c], err));
    return TARN_OK;
}

static size_t text_bytes(const tarn_vector *v, const uint32_t *picks, size_t first, size_t count) {
    const tarn_string *strings = v->data;
    size_t bytes = 0;
    if (v->shape == TARN_FLAT && !picks)
        for (size_t i = first; i < first + count; i++) bytes += long_bytes(&strings[i]);
    else
        for (size_t i = first; i < first + count; i++)
            bytes += long_bytes(&strings[tarn_vector_entry(v, picks ? picks[i] : i)]);
    return bytes;
}

static size_t vector_bytes(const tarn_vector *v, const uint32_t *picks, size_t first, size_t count) {
    size_t bytes = count * (tarn_type_width(v->type) + (v->nulls != NULL));
    tarn_storage storage = tarn_type_storage(v->type);
    if (storage == TARN_VIEWS) return bytes + text_bytes(v, picks, first, count);
    for (size_t f = 0; f < v->type->field_count; f++) {
        if (storage == TARN_FIELDS && v->shape == TARN_FLAT) {
            bytes += vector_bytes(&v->children[f], picks, first, count);
            continue;
        }
        for (size_t i = first; i < first + count; i++) {
            size_t entry = tarn_vector_entry(v, picks ? picks[i] : i);
            tarn_range range =
                storage == TARN_RANGES ? ((const tarn_range *)v->data)[entry] : (tarn_range){entry, 1};
            bytes += vector_bytes(&v->children[f], NULL, range.offset, range.length);
        }
    }
    return bytes;
}

size_t tarn_batch_bytes(const tarn_batch *batch, const uint32_t *picks, size_t count) {
    size_t bytes = 0;
    for (size_t c = 0; c < batch->column_count; c++)
        bytes += vector_bytes(&batch->columns[c], picks, 0, count);
    return bytes;
}
