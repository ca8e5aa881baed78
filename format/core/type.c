#include "core/type.h"

#include <stdio.h>
#include <strings.h>

#define E18 ((tarn_i128)1000000000000000000)
#define NINE_POWERS(x) \
    (x), (x)*10, (x)*100, (x)*1000, (x)*10000, (x)*100000, (x)*1000000, (x)*10000000, (x)*100000000

const tarn_i128 tarn_powers_of_ten[TARN_MAX_PRECISION + 1] = {
    NINE_POWERS((tarn_i128)1),
    NINE_POWERS((tarn_i128)1000000000),
    NINE_POWERS(E18),
    NINE_POWERS(E18 * 1000000000),
    (E18 * E18),
    (E18 * E18 * 10),
    (E18 * E18 * 100),
};

static const char *const names[] = {
    "void",    "boolean",  "tinyint",  "smallint", "int",   "bigint",    "float",
    "double",  "decimal",  "string",   "binary",   "date",  "timestamp", "timestamp_ntz",
    "time(6)", "interval", "interval", "interval", "array", "map",       "struct",
};

const tarn_type *tarn_type_of(tarn_type_id id) {
    static const tarn_type types[] = {
        {TARN_NULL},
        {TARN_BOOLEAN},
        {TARN_TINYINT},
        {TARN_SMALLINT},
        {TARN_INT},
        {TARN_BIGINT},
        {TARN_FLOAT},
        {TARN_DOUBLE},
        {TARN_DECIMAL, .precision = 10},
        {TARN_STRING},
        {TARN_BINARY},
        {TARN_DATE},
        {TARN_TIMESTAMP},
        {TARN_TIMESTAMP_NTZ},
        {TARN_TIME},
        {TARN_YEAR_MONTH, .first_unit = TARN_YEAR, .last_unit = TARN_MONTH},
        {TARN_DAY_TIME, .first_unit = TARN_DAY, .last_unit = TARN_SECOND},
        {TARN_INTERVAL},
    };
    assert(id < COUNT_OF(types));
    return &types[id];
}

#define DECIMAL(p, s) \
    { TARN_DECIMAL, p, s }
#define THREE_SCALES(p, s) DECIMAL(p, s), DECIMAL(p, s + 1), DECIMAL(p, s + 2)
#define NINE_SCALES(p, s) THREE_SCALES(p, s), THREE_SCALES(p, s + 3), THREE_SCALES(p, s + 6)
#define PRECISION(p) \
    { NINE_SCALES(p, 0), NINE_SCALES(p, 9), NINE_SCALES(p, 18), NINE_SCALES(p, 27), THREE_SCALES(p, 36) }
#define THREE_PRECISIONS(p) PRECISION(p), PRECISION(p + 1), PRECISION(p + 2)
#define NINE_PRECISIONS(p) THREE_PRECISIONS(p), THREE_PRECISIONS(p + 3), THREE_PRECISIONS(p + 6)

const tarn_type *tarn_type_decimal(int precision, int scale) {
    static const tarn_type types[TARN_MAX_PRECISION + 1][TARN_MAX_PRECISION + 1] = {
        NINE_PRECISIONS(0), NINE_PRECISIONS(9), NINE_PRECISIONS(18), NINE_PRECISIONS(27),
        THREE_PRECISIONS(36)};
    assert(0 <= scale && scale <= precision && precision <= TARN_MAX_PRECISION);
    return &types[precision][scale];
}

const tarn_type *tarn_type_nanos(tarn_type_id timestamp_id) {
    static const tarn_type types[] = {{TARN_TIMESTAMP, .nanos = true}, {TARN_TIMESTAMP_NTZ, .nanos = true}};
    return &types[timestamp_id == TARN_TIMESTAMP_NTZ];
}

#define UNITS(first, last) \
    { (first) <= TARN_MONTH ? TARN_YEAR_MONTH : TARN_DAY_TIME, .first_unit = (first), .last_unit = (last) }
#define FROM_UNIT(first) \
    { UNITS(first, 0), UNITS(first, 1), UNITS(first, 2), UNITS(first, 3), UNITS(first, 4), UNITS(first, 5) }

const tarn_type *tarn_type_interval(tarn_interval_unit first, tarn_interval_unit last) {
    static const tarn_type types[6][6] = {FROM_UNIT(0), FROM_UNIT(1), FROM_UNIT(2),
                                          FROM_UNIT(3), FROM_UNIT(4), FROM_UNIT(5)};
    return &types[first][last];
}

const tarn_type *tarn_type_nested(tarn_arena *arena, tarn_type_id id, const tarn_field *fields,
                                  size_t count) {
    tarn_type type = {.id = id,
                      .field_count = (uint32_t)count,
                      .fields = tarn_arena_copy(arena, fields, count, sizeof *fields)};
    return type.fields ? tarn_arena_copy(arena, &type, 1, sizeof type) : NULL;
}

const tarn_type *tarn_type_array(tarn_arena *arena, const tarn_type *element) {
    return element ? tarn_type_nested(arena, TARN_ARRAY, &(tarn_field){"element", element}, 1) : NULL;
}

const tarn_type *tarn_type_map(tarn_arena *arena, const tarn_type *key, const tarn_type *value) {
    tarn_field fields[] = {{"key", key, .not_null = true}, {"value", value}};
    return key && value ? tarn_type_nested(arena, TARN_MAP, fields, 2) : NULL;
}

const tarn_type *tarn_type_copy(tarn_arena *arena, const tarn_type *type) {
    if (!tarn_type_is_nested(type)) return type;
    const tarn_type *copy = tarn_type_nested(arena, type->id, type->fields, type->field_count);
    for (uint32_t i = 0; copy && i < type->field_count; i++) {
        tarn_field *field = (tarn_field *)&copy->fields[i];
        if (field->name && !(field->name = tarn_arena_strdup(arena, field->name))) return NULL;
        if (!(field->type = tarn_type_copy(arena, field->type))) return NULL;
    }
    return copy;
}

bool tarn_type_equal(const tarn_type *a, const tarn_type *b) {
    if (a == b) return true;
    if (a->id != b->id || a->precision != b->precision || a->scale != b->scale || a->nanos != b->nanos)
        return false;
    if (a->first_unit != b->first_unit || a->last_unit != b->last_unit || a->field_count != b->field_count)
        return false;
    for (uint32_t i = 0; i < a->field_count; i++) {
        if (a->id == TARN_STRUCT && strcasecmp(a->fields[i].name, b->fields[i].name) != 0) return false;
        if (!tarn_type_equal(a->fields[i].type, b->fields[i].type)) return false;
    }
    return true;
}

int tarn_type_find_field(const tarn_type *type, const char *name) {
    int found = -1;
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (strcasecmp(type->fields[i].name, name) != 0) continue;
        if (!strcmp(type->fields[i].name, name)) return (int)i;
        if (found < 0) found = (int)i;
    }
    return found;
}

tarn_status tarn_type_write(const tarn_type *type, tarn_buffer *out, tarn_error *err) {
    static const char *const units[] = {"year", "month", "day", "hour", "minute", "second"};
    TRY(tarn_buffer_printf(out, err, "%s", names[type->id]));
    if (type->id == TARN_DECIMAL)
        return tarn_buffer_printf(out, err, "(%d,%d)", type->precision, type->scale);
    if (type->nanos) return tarn_buffer_printf(out, err, "(9)");
    if (type->id == TARN_YEAR_MONTH || type->id == TARN_DAY_TIME) {
        TRY(tarn_buffer_printf(out, err, " %s", units[type->first_unit]));
        if (type->first_unit == type->last_unit) return TARN_OK;
        return tarn_buffer_printf(out, err, " to %s", units[type->last_unit]);
    }
    if (!tarn_type_is_nested(type)) return TARN_OK;
    TRY(tarn_buffer_printf(out, err, "<"));
    for (uint32_t i = 0; i < type->field_count; i++) {
        if (i) TRY(tarn_buffer_printf(out, err, ","));
        if (type->id == TARN_STRUCT) TRY(tarn_buffer_printf(out, err, "%s:", type->fields[i].name));
        TRY(tarn_type_write(type->fields[i].type, out, err));
    }
    return tarn_buffer_printf(out, err, ">");
}

tarn_type_label tarn_type_name(const tarn_type *type) {
    tarn_type_label label;
    tarn_budget budget = {.limit = 1 << 16};
    SCOPED(tarn_buffer_done) tarn_buffer name = {.budget = &budget};
    tarn_error ignored;
    bool whole = !tarn_type_write(type, &name, &ignored) && name.size < sizeof label.text;
    int length = (int)MIN(name.size, sizeof label.text - (whole ? 1 : 4));
    snprintf(label.text, sizeof label.text, "%.*s", length, name.data ? (char *)name.data : "");
    if (!whole) memcpy(label.text + length, "...", 4);
    return label;
}
