/* Copies vectors into Arrow's layouts. */
#include "arrow/builder.h"
#include "core/gather.h"

#define FEW_ENTRIES 128
#define SHORT_BYTES 32

/* Makes the buffer `size` bytes longer, and points at the new ones. */
static tarn_status extend(tarn_arrow_buffer *buffer, size_t size, void *out, tarn_error *err) {
    if (buffer->size + size > buffer->capacity || !buffer->data)
        TRY(tarn_arrow_buffer_grow(buffer, buffer->size + size, err));
    *(void **)out = buffer->data + buffer->size;
    buffer->size += size;
    return TARN_OK;
}

/* Appends a bit for each of `bytes`, which are 0 or 1, XORed with `flip`; if `bytes` is NULL, set bits. */
static tarn_status append_bits(tarn_arrow_buffer *buffer, size_t length, const uint8_t *bytes, size_t count,
                               uint8_t flip, tarn_error *err) {
    uint8_t *added;
    size_t added_size = (length + count + 7) / 8 - buffer->size, i = 0;
    TRY(extend(buffer, added_size, &added, err));
    memset(added, 0, added_size);
    uint8_t *bits = buffer->data;
    while (i < count) {
        size_t place = length + i;
        if (place % 8 || count - i < 8) {
            bits[place / 8] |= (uint8_t)((bytes ? bytes[i] ^ flip : 1) << place % 8);
            i++;
        } else {
            bits[place / 8] =
                bytes ? (uint8_t)(tarn_load_u64(bytes + i) * 0x0102040810204080 >> 56) ^ (uint8_t)-flip
                      : 0xff;
            i += 8;
        }
    }
    return TARN_OK;
}

static tarn_status append_validity(tarn_arrow_node *node, const tarn_vector *v, size_t rows,
                                   tarn_arena *scratch, tarn_error *err) {
    const uint8_t *nulls = v->nulls;
    if (nulls && v->shape != TARN_FLAT) {
        uint8_t *by_row;
        NEW_RAW(by_row, rows, scratch, err);
        for (size_t i = 0; i < rows; i++) by_row[i] = v->nulls[tarn_vector_entry(v, i)];
        nulls = by_row;
    }
    size_t count = 0;
    for (size_t i = 0; nulls && i < rows; i++) count += nulls[i];
    if (!count && !node->null_count) return TARN_OK;
    tarn_arrow_buffer *validity = &node->buffers[TARN_ARROW_VALIDITY];
    if (!node->null_count) TRY(append_bits(validity, 0, NULL, node->length, 0, err));
    node->null_count += count;
    return append_bits(validity, node->length, nulls, rows, 1, err);
}

/* Points at the offset where the new rows begin; theirs follow it. */
static tarn_status extend_offsets(tarn_arrow_node *node, size_t rows, size_t end, int32_t **out,
                                  tarn_error *err) {
    if (end > INT32_MAX)
        return tarn_fail(err, TARN_INVALID, "EXCEED_LIMIT_LENGTH",
                         "the values do not fit an Arrow array of 2 GB");
    tarn_arrow_buffer *offsets = &node->buffers[TARN_ARROW_VALUES];
    bool is_first = !offsets->size;
    TRY(extend(offsets, (rows + is_first) * sizeof **out, out, err));
    if (is_first)
        **out = 0;
    else
        --*out;
    return TARN_OK;
}

static ALWAYS_INLINE tarn_status append_strings(tarn_arrow_node *node, const tarn_string *strings,
                                                const uint32_t *codes, size_t rows, tarn_error *err) {
    tarn_arrow_buffer *text = &node->buffers[TARN_ARROW_TEXT];
    size_t size = 0;
    for (size_t i = 0; i < rows; i++) size += strings[codes ? codes[i] : i].length;
    int32_t *offsets;
    uint8_t *added;
    TRY(extend_offsets(node, rows, text->size + size, &offsets, err));
    TRY(extend(text, size, &added, err));
    uint8_t *start = text->data;
    for (size_t i = 0; i < rows; i++) {
        added = tarn_string_copy_padded(added, &strings[codes ? codes[i] : i]);
        offsets[i + 1] = (int32_t)(added - start);
    }
    return TARN_OK;
}

/* A few short strings, laid out so that each is copied by one move of a fixed size. */
typedef struct {
    uint8_t texts[FEW_ENTRIES][SHORT_BYTES];
    size_t lengths[FEW_ENTRIES], longest;
} short_entries;

static bool lay_out_entries(const tarn_vector *v, short_entries *out) {
    if (v->entries > FEW_ENTRIES) return false;
    const tarn_string *strings = v->data;
    memset(out->texts, 0, v->entries * sizeof *out->texts);
    out->longest = 0;
    for (size_t i = 0; i < v->entries; i++) {
        if (strings[i].length > SHORT_BYTES) return false;
        memcpy(out->texts[i], tarn_string_data(&strings[i]), out->lengths[i] = strings[i].length);
        out->longest = MAX(out->longest, strings[i].length);
    }
    return true;
}

static ALWAYS_INLINE void copy_entries(const short_entries *entries, size_t move_bytes, const uint32_t *codes,
                                       size_t rows, tarn_arrow_buffer *text, int32_t *offsets) {
    uint8_t *start = text->data;
    size_t end = text->size;
    for (size_t i = 0; i < rows; i++) {
        size_t code = codes[i];
        memcpy(start + end, entries->texts[code], move_bytes);
        end += entries->lengths[code];
        offsets[i + 1] = (int32_t)end;
    }
    text->size = end;
}

static tarn_status append_coded_strings(tarn_arrow_node *node, const tarn_vector *v, size_t rows,
                                        tarn_error *err) {
    const uint32_t *codes = v->codes;
    assert(codes);
    tarn_arrow_buffer *text = &node->buffers[TARN_ARROW_TEXT];
    short_entries entries;
    size_t end = text->size;
    if (!text->data || !lay_out_entries(v, &entries) ||
        end + rows * entries.longest > MIN(text->capacity, INT32_MAX))
        return append_strings(node, v->data, codes, rows, err);
    int32_t *offsets;
    TRY(extend_offsets(node, rows, end, &offsets, err));
    if (entries.longest <= sizeof(uint64_t))
        copy_entries(&entries, sizeof(uint64_t), codes, rows, text, offsets);
    else
        copy_entries(&entries, SHORT_BYTES, codes, rows, text, offsets);
    return TARN_OK;
}

static ALWAYS_INLINE void widen_decimals(const int64_t *narrow, const uint32_t *codes, size_t rows,
                                         int64_t *restrict out) {
    for (size_t i = 0; i < rows; i++) {
        int64_t value = narrow[codes ? codes[i] : i];
        out[2 * i] = value;
        out[2 * i + 1] = value >> 63;
    }
}

/* A dictionary's values go straight to their places. */
static tarn_status append_fixed(tarn_arrow_node *node, const tarn_vector *v, size_t rows, tarn_error *err) {
    bool widens = v->type->id == TARN_DECIMAL && tarn_type_storage(v->type) == TARN_I64;
    size_t width = widens ? sizeof(tarn_i128) : tarn_type_width(v->type);
    int64_t *out;
    TRY(extend(&node->buffers[TARN_ARROW_VALUES], rows * width, &out, err));
    const uint32_t *codes = v->shape == TARN_DICTIONARY ? v->codes : NULL;
    if (widens && codes && v->entries <= FEW_ENTRIES) {
        int64_t entries[2 * FEW_ENTRIES];
        widen_decimals(v->data, NULL, v->entries, entries);
        tarn_gather_items(out, entries, width, codes, rows);
    } else if (widens) {
        widen_decimals(v->data, codes, rows, out);
    } else if (codes) {
        tarn_gather_items(out, v->data, width, codes, rows);
    } else {
        memcpy(out, v->data, rows * width);
    }
    for (size_t i = 0; v->type->id == TARN_INTERVAL && i < rows; i++)
        if (__builtin_mul_overflow(out[2 * i + 1], 1000, &out[2 * i + 1]) && !tarn_vector_is_null(v, i))
            return tarn_fail(err, TARN_INVALID, "ARITHMETIC_OVERFLOW",
                             "an interval is too long for Arrow's nanoseconds");
    return TARN_OK;
}

/* Arrow's elements lie end to end, so those of ranges that do not are gathered. */
static tarn_status append_lists(tarn_arrow_node *node, const tarn_vector *v, size_t rows, tarn_arena *scratch,
                                tarn_error *err) {
    const tarn_range *ranges = v->data;
    tarn_arrow_node *items = &node->children[0];
    size_t count = 0;
    bool in_place = true;
    for (size_t i = 0; i < rows; i++) {
        uint32_t length = tarn_vector_is_null(v, i) ? 0 : ranges[i].length;
        in_place &= !length || ranges[i].offset == count;
        count += length;
    }
    int32_t *offsets;
    uint32_t *picks = NULL;
    TRY(extend_offsets(node, rows, items->length + count, &offsets, err));
    if (!in_place) NEW_RAW(picks, count, scratch, err);
    for (size_t i = 0, at = 0; i < rows; i++) {
        uint32_t length = tarn_vector_is_null(v, i) ? 0 : ranges[i].length;
        for (uint32_t j = 0; picks && j < length; j++) picks[at++] = ranges[i].offset + j;
        offsets[i + 1] = offsets[i] + (int32_t)length;
    }
    bool is_map = v->type->id == TARN_MAP;
    for (size_t i = 0; i < v->type->field_count; i++) {
        tarn_vector child = v->children[i];
        if (picks) TRY(tarn_vector_gather(scratch, &child, picks, count, &child, err));
        TRY(tarn_arrow_node_append(is_map ? &items->children[i] : items, &child, count, scratch, err));
    }
    if (is_map) items->length += count;
    return TARN_OK;
}

static tarn_status append_values(tarn_arrow_node *node, const tarn_vector *v, size_t rows,
                                 tarn_arena *scratch, tarn_error *err) {
    tarn_storage storage = tarn_type_storage(v->type);
    if (storage == TARN_VIEWS && v->shape == TARN_DICTIONARY) return append_coded_strings(node, v, rows, err);
    if (v->shape == TARN_DICTIONARY && !tarn_type_is_nested(v->type) && v->type->id != TARN_BOOLEAN)
        return append_fixed(node, v, rows, err);
    tarn_vector flat;
    TRY(tarn_vector_flatten(scratch, v, rows, &flat, err));
    if (v->type->id == TARN_BOOLEAN) {
        uint8_t *truths;
        NEW_RAW(truths, rows, scratch, err);
        for (size_t i = 0; i < rows; i++) truths[i] = ((const uint8_t *)flat.data)[i] & 1;
        return append_bits(&node->buffers[TARN_ARROW_VALUES], node->length, truths, rows, 0, err);
    }
    switch (storage) {
    case TARN_VIEWS: return append_strings(node, flat.data, NULL, rows, err);
    case TARN_RANGES: return append_lists(node, &flat, rows, scratch, err);
    case TARN_FIELDS:
        for (size_t i = 0; i < node->child_count; i++)
            TRY(tarn_arrow_node_append(&node->children[i], &flat.children[i], rows, scratch, err));
        return TARN_OK;
    default: return append_fixed(node, &flat, rows, err);
    }
}

tarn_status tarn_arrow_node_append(tarn_arrow_node *node, const tarn_vector *v, size_t rows,
                                   tarn_arena *scratch, tarn_error *err) {
    if (node->type->id == TARN_NULL) {
        node->null_count += rows;
    } else if (rows) {
        TRY(append_validity(node, v, rows, scratch, err));
        TRY(append_values(node, v, rows, scratch, err));
    }
    node->length += rows;
    return TARN_OK;
}
