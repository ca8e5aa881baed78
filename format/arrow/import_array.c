#include "arrow/form.h"
#include "core/column.h"

struct tarn_arrow_source {
    const tarn_arrow_form *form;
    const struct ArrowArray *array;
    tarn_arrow_source *children;
    tarn_vector dictionary; /* its last entry is an extra null */
};

/* Rows of one array on their way into a vector. */
typedef struct {
    const tarn_arrow_source *source;
    size_t start, count; /* `start` includes the array's offset */
    bool padded;
    tarn_arena *arena;
    tarn_error *err;
} slice;

static tarn_status import_vector(slice s, const uint8_t *parent_nulls, tarn_vector *out);

static slice slice_of(slice parent, const tarn_arrow_source *source, size_t first, size_t count) {
    return (slice){source,    (size_t)source->array->offset + first, count, parent.padded, parent.arena,
                   parent.err};
}

static const uint8_t *values_of(const slice *s, size_t buffer) {
    return (const uint8_t *)s->source->array->buffers[buffer] + s->start * s->source->form->width;
}

static ALWAYS_INLINE int64_t load_signed(const uint8_t *values, size_t i, size_t width) {
    uint64_t bits = 0;
    if (width == sizeof(int64_t)) return (int64_t)tarn_load_u64(values + i * width);
    if (width == sizeof(int32_t)) return (int32_t)tarn_load_u32(values + i * width);
    memcpy(&bits, values + i * width, width == 1 ? 1 : 2);
    return width == 1 ? (int8_t)bits : (int16_t)bits;
}

static ALWAYS_INLINE uint64_t load_unsigned(const uint8_t *values, size_t i, size_t width) {
    return (uint64_t)load_signed(values, i, width) & UINT64_MAX >> (64 - 8 * width);
}

static tarn_status unpack_bits(const slice *s, const uint8_t *bits, uint8_t flip, uint8_t **out) {
    uint8_t *bytes;
    NEW_RAW(bytes, s->count, s->arena, s->err);
    for (size_t i = 0, place = s->start; i < s->count; i++, place++)
        bytes[i] = (bits[place / 8] >> place % 8 & 1) ^ flip;
    *out = bytes;
    return TARN_OK;
}

/* In a vector, the fields of a null struct are null too. */
static tarn_status import_nulls(const slice *s, const uint8_t *parent_nulls, uint8_t **out) {
    const struct ArrowArray *array = s->source->array;
    *out = (uint8_t *)parent_nulls;
    if (!array->null_count || !array->buffers[0]) return TARN_OK;
    TRY(unpack_bits(s, array->buffers[0], 1, out));
    for (size_t i = 0; parent_nulls && i < s->count; i++) (*out)[i] |= parent_nulls[i];
    return TARN_OK;
}

static tarn_status fail_value(const slice *s, const char *problem) {
    return tarn_fail(s->err, TARN_INVALID, "INVALID_ARROW_DATA", "a value %s %s", problem,
                     tarn_type_name(s->source->form->type).text);
}

static tarn_status convert_integers(const slice *s, tarn_vector *out) {
    const tarn_arrow_form *form = s->source->form;
    const uint8_t *values = values_of(s, 1);
    size_t width = tarn_type_width(form->type);
    for (size_t i = 0; i < s->count; i++) {
        tarn_i128 value = load_signed(values, i, form->width);
        if (out->nulls && out->nulls[i]) {
            value = 0;
        } else if (form->layout == TARN_ARROW_UNSIGNED) {
            value = load_unsigned(values, i, form->width);
        } else if (form->factor > 0) {
            value *= form->factor;
        } else {
            if ((int64_t)value % -form->factor) return fail_value(s, "is more precise than");
            value = (int64_t)value / -form->factor;
        }
        if (form->factor && value != (width == sizeof(int32_t) ? (int32_t)value : (int64_t)value))
            return fail_value(s, "is out of the range of");
        memcpy((uint8_t *)out->data + i * width, &value, width);
    }
    return TARN_OK;
}

static bool decimal_fits(const uint8_t *value, size_t width, tarn_i128 limit, tarn_i128 *out) {
    if (width <= sizeof(int64_t))
        *out = load_signed(value, 0, width);
    else
        memcpy(out, value, sizeof *out);
    bool fits = *out<limit && * out> - limit;
    for (size_t at = sizeof *out; at < width; at += sizeof(int64_t))
        fits &= (int64_t)tarn_load_u64(value + at) == -(*out < 0);
    return fits;
}

/* The usual case, without branches: whether all fit, null or not. */
static bool narrow_decimals(const uint8_t *restrict values, size_t count, int64_t limit,
                            int64_t *restrict out) {
    uint64_t misfit = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t low = tarn_load_u64(values + 16 * i), high = tarn_load_u64(values + 16 * i + 8);
        uint64_t largest = (uint64_t)limit - 1;
        misfit |= (high + (low >> 63)) | ((largest - low) | (largest + low)) >> 63;
        out[i] = (int64_t)low;
    }
    return !misfit;
}

static tarn_status convert_decimals(const slice *s, tarn_vector *out) {
    const tarn_arrow_form *form = s->source->form;
    const uint8_t *values = values_of(s, 1);
    tarn_i128 limit = tarn_powers_of_ten[form->type->precision], value;
    bool is_narrow = tarn_type_storage(form->type) == TARN_I64;
    if (is_narrow && form->width == sizeof value &&
        narrow_decimals(values, s->count, (int64_t)limit, out->data))
        return TARN_OK;
    for (size_t i = 0; i < s->count; i++) {
        if (!decimal_fits(values + i * form->width, form->width, limit, &value) &&
            !(out->nulls && out->nulls[i]))
            return fail_value(s, "has too many digits for");
        if (is_narrow)
            ((int64_t *)out->data)[i] = (int64_t)value;
        else
            ((tarn_i128 *)out->data)[i] = value;
    }
    return TARN_OK;
}

/* Whether the engine may read past the slice's fixed-width values, as later ones lie there. */
static bool has_room_after(const slice *s) {
    const struct ArrowArray *array = s->source->array;
    return ((size_t)(array->offset + array->length) - s->start - s->count) * s->source->form->width >=
           TARN_PADDING;
}

/* Copies the few long strings that end too near the end of their buffer to be read past. */
static tarn_status pad_strings(const slice *s, tarn_string *strings) {
    const tarn_arrow_form *form = s->source->form;
    const struct ArrowArray *array = s->source->array;
    size_t rows = (size_t)(array->offset + array->length);
    for (size_t i = s->count; i--;) {
        if (strings[i].length <= TARN_INLINE_BYTES) continue;
        size_t buffer = form->layout == TARN_ARROW_SIZED ? 1 : 2, size = rows * form->width;
        if (form->layout == TARN_ARROW_OFFSETS)
            size = (size_t)load_signed(array->buffers[1], rows, form->width);
        if (form->layout == TARN_ARROW_VIEWS) {
            size_t text = tarn_load_u32(values_of(s, 1) + i * sizeof(tarn_string) + 8);
            buffer += text;
            size = (size_t)load_signed(array->buffers[array->n_buffers - 1], text, sizeof(int64_t));
        }
        size_t end = (size_t)(strings[i].pointer - (const char *)array->buffers[buffer]) + strings[i].length;
        if (end + TARN_PADDING > size)
            TRY_ALLOC(tarn_string_keep(&strings[i], s->arena), s->err);
        else if (form->layout != TARN_ARROW_VIEWS)
            break; /* the others lie before it */
    }
    return TARN_OK;
}

static ALWAYS_INLINE void strings_by_offsets(const slice *s, size_t width, tarn_string *restrict out) {
    const uint8_t *offsets = values_of(s, 1), *text = s->source->array->buffers[2];
    size_t text_end = (size_t)load_signed(
        s->source->array->buffers[1], (size_t)(s->source->array->offset + s->source->array->length), width);
    size_t start = (size_t)load_signed(offsets, 0, width);
    for (size_t i = 0, count = s->count; i < count; i++) {
        size_t end = (size_t)load_signed(offsets, i + 1, width);
        if (LIKELY(start + TARN_INLINE_BYTES <= text_end))
            out[i] = tarn_string_of_padded(text + start, end - start);
        else
            out[i] = tarn_string_of(end > start ? text + start : NULL, end - start);
        start = end;
    }
}

/* An Arrow view is a tarn_string, but with a buffer's number and an offset for the address. */
static void strings_by_views(const slice *s, const uint8_t *nulls, tarn_string *out) {
    const uint8_t *views = values_of(s, 1);
    const void *const *texts = s->source->array->buffers + 2;
    for (size_t i = 0, count = s->count; i < count; i++) {
        tarn_string view = {.words = {0, 0}};
        if (!nulls || !nulls[i]) memcpy(&view, views + i * sizeof view, sizeof view);
        if (view.length > TARN_INLINE_BYTES)
            view.pointer = (const char *)texts[(uint32_t)view.words[1]] + (view.words[1] >> 32);
        out[i] = view;
    }
}

static tarn_status import_strings(const slice *s, tarn_vector *out) {
    const tarn_arrow_form *form = s->source->form;
    tarn_string *strings = out->data;
    if (form->layout == TARN_ARROW_VIEWS) {
        strings_by_views(s, out->nulls, strings);
    } else if (form->layout == TARN_ARROW_SIZED) {
        for (size_t i = 0; i < s->count; i++)
            strings[i] = tarn_string_of(form->width ? values_of(s, 1) + i * form->width : NULL, form->width);
    } else if (form->width == sizeof(int32_t)) {
        strings_by_offsets(s, sizeof(int32_t), strings);
    } else {
        for (size_t i = 0; i < s->count; i++)
            if (load_signed(values_of(s, 1), i + 1, form->width) -
                    load_signed(values_of(s, 1), i, form->width) >
                TARN_MAX_STRING_BYTES)
                return fail_value(s, "of over 2 GB is too long for");
        strings_by_offsets(s, sizeof(int64_t), strings);
    }
    return s->padded ? pad_strings(s, strings) : TARN_OK;
}

static void list_extent(const slice *s, size_t row, size_t *start, size_t *end) {
    const tarn_arrow_form *form = s->source->form;
    if (form->layout == TARN_ARROW_SIZED) {
        *start = (s->start + row) * form->width;
        *end = *start + form->width;
        return;
    }
    *start = (size_t)load_signed(values_of(s, 1), row, form->width);
    *end = form->layout == TARN_ARROW_VIEWS ? *start + (size_t)load_signed(values_of(s, 2), row, form->width)
                                            : (size_t)load_signed(values_of(s, 1), row + 1, form->width);
}

static tarn_status import_flat(slice s, const uint8_t *parent_nulls, tarn_vector *out) {
    TRY(import_vector(s, parent_nulls, out));
    return tarn_vector_flatten(s.arena, out, s.count, out, s.err);
}

/* Imports the elements from the first that any row uses to the last. */
static tarn_status import_lists(const slice *s, tarn_vector *out) {
    size_t first = SIZE_MAX, last = 0, start, end;
    for (size_t i = 0; i < s->count; i++) {
        list_extent(s, i, &start, &end);
        if (end == start || (out->nulls && out->nulls[i])) continue;
        first = MIN(first, start);
        last = MAX(last, end);
    }
    first = MIN(first, last);
    if (last - first > UINT32_MAX) return fail_value(s, "has too many elements for");
    tarn_range *ranges = out->data;
    for (size_t i = 0; i < s->count; i++) {
        list_extent(s, i, &start, &end);
        bool is_empty = end == start || (out->nulls && out->nulls[i]);
        ranges[i] =
            is_empty ? (tarn_range){0} : (tarn_range){(uint32_t)(start - first), (uint32_t)(end - start)};
    }
    tarn_vector *items;
    NEW(items, 1, s->arena, s->err);
    TRY(import_flat(slice_of(*s, &s->source->children[0], first, last - first), NULL, items));
    out->children = out->type->id == TARN_MAP ? items->children : items;
    return TARN_OK;
}

static tarn_status import_codes(const slice *s, const uint8_t *nulls, tarn_vector *out) {
    const uint8_t *indexes = values_of(s, 1);
    const tarn_vector *dictionary = &s->source->dictionary;
    uint32_t *codes, null_code = dictionary->entries - 1;
    NEW_RAW(codes, s->count, s->arena, s->err);
    for (size_t i = 0, width = s->source->form->width; i < s->count; i++) {
        uint64_t index = load_unsigned(indexes, i, width);
        bool is_null = nulls && nulls[i];
        if (UNLIKELY(index >= null_code) && !is_null) return fail_value(s, "lies outside its dictionary of");
        codes[i] = is_null ? null_code : (uint32_t)index;
    }
    *out = *dictionary;
    out->shape = TARN_DICTIONARY;
    out->codes = codes;
    return TARN_OK;
}

static tarn_status import_vector(slice s, const uint8_t *parent_nulls, tarn_vector *out) {
    const tarn_arrow_form *form = s.source->form;
    const struct ArrowArray *array = s.source->array;
    if (!s.count) return tarn_vector_alloc(s.arena, form->type, 0, out, s.err);
    if (s.start + s.count > (size_t)(array->offset + array->length))
        return fail_value(&s, "lies past the end of its array of");
    if (form->layout == TARN_ARROW_NULLS) return tarn_vector_null(s.arena, form->type, out, s.err);
    *out = (tarn_vector){form->type, TARN_FLAT, (uint32_t)s.count};
    TRY(import_nulls(&s, parent_nulls, &out->nulls));
    if (form->dictionary) return import_codes(&s, out->nulls, out);
    if (form->layout == TARN_ARROW_BITS) return unpack_bits(&s, array->buffers[1], 0, (uint8_t **)&out->data);
    if (form->layout == TARN_ARROW_FIELDS) {
        NEW(out->children, form->child_count, s.arena, s.err);
        for (size_t i = 0; i < form->child_count; i++)
            TRY(import_flat(slice_of(s, &s.source->children[i], s.start, s.count), out->nulls,
                            &out->children[i]));
        return TARN_OK;
    }
    if (form->layout == TARN_ARROW_AS_IS && (!s.padded || has_room_after(&s)) &&
        (uintptr_t)array->buffers[1] % form->width == 0) {
        out->data = (void *)values_of(&s, 1);
        return TARN_OK;
    }

    TRY_ALLOC(out->data = tarn_arena_raw(s.arena, s.count, tarn_type_width(form->type)), s.err);
    switch (form->layout) {
    case TARN_ARROW_AS_IS: memcpy(out->data, values_of(&s, 1), s.count * form->width); return TARN_OK;
    case TARN_ARROW_SIGNED:
    case TARN_ARROW_UNSIGNED: return convert_integers(&s, out);
    case TARN_ARROW_DECIMALS: return convert_decimals(&s, out);
    case TARN_ARROW_HALF_FLOATS:
        for (size_t i = 0; i < s.count; i++)
            ((float *)out->data)[i] = tarn_half_to_float((uint16_t)load_unsigned(values_of(&s, 1), i, 2));
        return TARN_OK;
    default: return tarn_type_is_nested(form->type) ? import_lists(&s, out) : import_strings(&s, out);
    }
}

static tarn_status prepare(tarn_arena *arena, const tarn_arrow_form *form, const struct ArrowArray *array,
                           tarn_arrow_source *out, tarn_error *err);

static tarn_status prepare_dictionary(tarn_arena *arena, tarn_arrow_source *source, tarn_error *err) {
    const struct ArrowArray *array = source->array->dictionary;
    tarn_arrow_source entries;
    TRY(prepare(arena, source->form->dictionary, array, &entries, err));
    size_t count = (size_t)array->length;
    if (count >= UINT32_MAX)
        return tarn_fail(err, TARN_INVALID, "INVALID_ARROW_DATA", "a dictionary has too many entries");
    tarn_vector values;
    SCOPED(tarn_column_done) tarn_column column = {0};
    TRY(import_vector((slice){&entries, (size_t)array->offset, count, false, arena, err}, NULL, &values));
    TRY(tarn_column_init(&column, source->form->type, arena->budget, err));
    TRY(tarn_column_append(&column, &values, NULL, count, err));
    TRY(tarn_column_append_nulls(&column, 1, err));
    values = tarn_column_vector(&column);
    TRY(tarn_vector_copy(arena, &values, count + 1, &source->dictionary, err));
    source->dictionary.dictionary_id = tarn_new_dictionary_id();
    return TARN_OK;
}

static int64_t fewest_buffers(const tarn_arrow_form *form) {
    bool is_nested = tarn_type_is_nested(form->type);
    switch (form->layout) {
    case TARN_ARROW_NULLS: return 0;
    case TARN_ARROW_FIELDS: return 1;
    case TARN_ARROW_SIZED: return is_nested ? 1 : 2;
    case TARN_ARROW_OFFSETS: return is_nested ? 2 : 3;
    case TARN_ARROW_VIEWS: return 3;
    default: return 2;
    }
}

static tarn_status prepare(tarn_arena *arena, const tarn_arrow_form *form, const struct ArrowArray *array,
                           tarn_arrow_source *out, tarn_error *err) {
    if (array->n_children != (int64_t)form->child_count || array->n_buffers < fewest_buffers(form) ||
        !array->dictionary != !form->dictionary || array->length < 0 || array->offset < 0)
        return tarn_fail(err, TARN_INVALID, "INVALID_ARROW_DATA",
                         "an Arrow array does not match its type, %s", tarn_type_name(form->type).text);
    *out = (tarn_arrow_source){form, array};
    NEW(out->children, form->child_count, arena, err);
    for (size_t i = 0; i < form->child_count; i++)
        TRY(prepare(arena, &form->children[i], array->children[i], &out->children[i], err));
    return form->dictionary ? prepare_dictionary(arena, out, err) : TARN_OK;
}

tarn_status tarn_arrow_import_array(tarn_arena *arena, const tarn_arrow_form *form,
                                    const struct ArrowArray *array, const tarn_arrow_source **out,
                                    tarn_error *err) {
    tarn_arrow_source *source;
    NEW(source, 1, arena, err);
    TRY(prepare(arena, form, array, source, err));
    *out = source;
    return TARN_OK;
}

size_t tarn_arrow_source_bytes(const tarn_arrow_source *source) {
    const tarn_arrow_form *form = source->form;
    const struct ArrowArray *array = source->array;
    size_t rows = (size_t)array->length, bytes = rows * form->width;
    if (rows && form->layout == TARN_ARROW_OFFSETS && !form->child_count)
        bytes += (size_t)(load_signed(array->buffers[1], (size_t)array->offset + rows, form->width) -
                          load_signed(array->buffers[1], (size_t)array->offset, form->width));
    /* A view array's last buffer holds the sizes of its texts, which slices of one array share. */
    for (int64_t i = 0; form->layout == TARN_ARROW_VIEWS && !form->child_count && i < array->n_buffers - 3;
         i++)
        bytes += (size_t)load_signed(array->buffers[array->n_buffers - 1], (size_t)i, sizeof(int64_t));
    for (size_t i = 0; i < form->child_count; i++) bytes += tarn_arrow_source_bytes(&source->children[i]);
    return bytes;
}

tarn_status tarn_arrow_import_column(tarn_arena *scratch, const tarn_arrow_source *source, size_t column,
                                     size_t first, size_t count, bool padded, tarn_vector *out,
                                     tarn_error *err) {
    slice rows = {source, (size_t)source->array->offset + first, count, padded, scratch, err};
    uint8_t *nulls;
    TRY(import_nulls(&rows, NULL, &nulls));
    TRY_IN(import_vector(slice_of(rows, &source->children[column], rows.start, count), nulls, out), err,
           "column `%s`", source->form->type->fields[column].name);
    return TARN_OK;
}

tarn_status tarn_arrow_import_rows(tarn_arena *scratch, const tarn_arrow_source *source, size_t first,
                                   size_t count, bool padded, tarn_batch *out, tarn_error *err) {
    *out = (tarn_batch){count, source->form->child_count};
    NEW(out->columns, out->column_count, scratch, err);
    for (size_t i = 0; i < out->column_count; i++)
        TRY(tarn_arrow_import_column(scratch, source, i, first, count, padded, &out->columns[i], err));
    return TARN_OK;
}
