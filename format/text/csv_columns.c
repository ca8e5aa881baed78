#include "text/csv_columns.h"

#include "text/fast_cells.h"

/* What the loops keep in registers. */
typedef struct {
    void *data;
    const tarn_type *type;
    const tarn_time_zone *zone; /* NULL if clocks need no correction */
    char mark;
} cell_target;

typedef bool (*cell_parser)(const cell_target *to, size_t row, const char *text, size_t length, bool quoted);

static ALWAYS_INLINE size_t each_cell(tarn_csv_column *c, size_t row, size_t end, size_t width,
                                      cell_parser parse) {
    const tarn_time_zone *zone = c->options->zone;
    bool on_utc = c->format->type->id != TARN_TIMESTAMP ||
                  (tarn_time_zone_is_fixed(zone) && !tarn_time_zone_offset(zone, 0));
    /* No byte of valid text is 0xff, so that mark matches nothing. */
    cell_target to = {c->out->data, c->format->type, on_utc ? NULL : zone,
                      c->format->doubts_point ? '\xff' : c->format->decimal_mark};
    const char *all_text = c->text, quote = c->quote;
    const uint32_t *ends = c->ends, *firsts = c->firsts;
    uint32_t gap = c->gap;
    for (; row < end; row++) {
        const uint32_t *field_end = ends + firsts[row];
        uint32_t start = field_end[-1] + gap, length = *field_end - start;
        const char *text = all_text + start;
        if (UNLIKELY(!length)) {
            memset((char *)to.data + row * width, 0, width);
            c->out->nulls[row] = c->has_nulls = true;
        } else if (*text != quote) {
            if (UNLIKELY(!parse(&to, row, text, length, false))) break;
        } else if (!c->plain_quotes || length <= 2 || !parse(&to, row, text + 1, length - 2, true)) {
            break;
        }
    }
    return row;
}

static ALWAYS_INLINE bool parse_string(const cell_target *to, size_t row, const char *text, size_t length,
                                       bool quoted) {
    ((tarn_string *)to->data)[row] = tarn_string_of_padded(text, length);
    return quoted || (((uint8_t)text[0] > ' ') & ((uint8_t)text[length - 1] > ' '));
}

static ALWAYS_INLINE bool parse_bigint(const cell_target *to, size_t row, const char *text, size_t length,
                                       UNUSED bool quoted) {
    return tarn_fast_integer(text, length, (int64_t *)to->data + row);
}

#define DEFINE_NARROW_INTEGER(name, T) \
    static ALWAYS_INLINE bool name(const cell_target *to, size_t row, const char *text, size_t length, \
                                   UNUSED bool quoted) { \
        int64_t value; \
        return tarn_fast_integer(text, length, &value) && (((T *)to->data)[row] = (T)value) == value; \
    }
DEFINE_NARROW_INTEGER(parse_int, int32_t)
DEFINE_NARROW_INTEGER(parse_smallint, int16_t)
DEFINE_NARROW_INTEGER(parse_tinyint, int8_t)

static ALWAYS_INLINE bool parse_double(const cell_target *to, size_t row, const char *text, size_t length,
                                       UNUSED bool quoted) {
    return tarn_fast_double(text, length, to->mark, (double *)to->data + row);
}

static ALWAYS_INLINE bool parse_decimal(const cell_target *to, size_t row, const char *text, size_t length,
                                        UNUSED bool quoted) {
    return tarn_fast_decimal(text, length, to->mark, to->type, (int64_t *)to->data + row);
}

static ALWAYS_INLINE bool parse_date(const cell_target *to, size_t row, const char *text, size_t length,
                                     UNUSED bool quoted) {
    return tarn_fast_date(text, length, (int32_t *)to->data + row);
}

static ALWAYS_INLINE bool parse_timestamp(const cell_target *to, size_t row, const char *text, size_t length,
                                          UNUSED bool quoted) {
    int64_t micros;
    bool is_utc;
    if (!tarn_fast_timestamp(text, length, &micros, &is_utc)) return false;
    ((int64_t *)to->data)[row] = to->zone && !is_utc ? tarn_local_to_utc(to->zone, micros) : micros;
    return true;
}

static ALWAYS_INLINE bool parse_boolean(const cell_target *to, size_t row, const char *text, size_t length,
                                        UNUSED bool quoted) {
    uint32_t lower = tarn_load_u32(text) | 0x20202020;
    ((uint8_t *)to->data)[row] = length == 4;
    return ((length == 4) & (lower == tarn_load_u32("true"))) |
           ((length == 5) & (lower == tarn_load_u32("fals")) & ((text[4] | 0x20) == 'e'));
}

#define DEFINE_LOOPS(name, T) \
    static size_t name##_portable(tarn_csv_column *c, size_t row, size_t end) { \
        return each_cell(c, row, end, sizeof(T), parse_##name); \
    } \
    AVX2 static size_t name##_avx2(tarn_csv_column *c, size_t row, size_t end) { \
        return each_cell(c, tarn_csv_groups_avx2(c, row, end), end, sizeof(T), parse_##name); \
    } \
    static const tarn_csv_column_loop name##_loops[] = {name##_portable, name##_avx2}
DEFINE_LOOPS(string, tarn_string);
DEFINE_LOOPS(bigint, int64_t);
DEFINE_LOOPS(int, int32_t);
DEFINE_LOOPS(smallint, int16_t);
DEFINE_LOOPS(tinyint, int8_t);
DEFINE_LOOPS(double, double);
DEFINE_LOOPS(decimal, int64_t);
DEFINE_LOOPS(date, int32_t);
DEFINE_LOOPS(timestamp, int64_t);
DEFINE_LOOPS(boolean, uint8_t);

tarn_csv_column_loop tarn_csv_column_loop_for(const tarn_cell_format *format,
                                              const tarn_text_options *options, tarn_isa isa) {
    const tarn_type *type = format->type;
    bool has_pattern = tarn_text_options_have_patterns(options);
    if (options->format == TARN_TEXT_LINES) return NULL;
    switch (type->id) {
    case TARN_STRING: return format->unknown ? NULL : string_loops[isa];
    case TARN_BIGINT: return bigint_loops[isa];
    case TARN_INT: return int_loops[isa];
    case TARN_SMALLINT: return smallint_loops[isa];
    case TARN_TINYINT: return tinyint_loops[isa];
    case TARN_DOUBLE: return double_loops[isa];
    case TARN_DECIMAL: return type->precision <= TARN_MAX_PRECISION_64 ? decimal_loops[isa] : NULL;
    case TARN_DATE: return has_pattern ? NULL : date_loops[isa];
    case TARN_TIMESTAMP:
    case TARN_TIMESTAMP_NTZ: return has_pattern || type->nanos ? NULL : timestamp_loops[isa];
    case TARN_BOOLEAN: return boolean_loops[isa];
    default: return NULL;
    }
}
