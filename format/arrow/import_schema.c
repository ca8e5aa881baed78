#include <stdlib.h>

#include "arrow/export.h"
#include "arrow/form.h"
#include "core/value_text.h"

#define MILLIS_PER_DAY 86400000

/* Formats that end in a colon are prefixes. */
static const struct {
    const char *format;
    tarn_type_id id;
    tarn_arrow_layout layout;
    uint8_t width;
    int32_t factor;
} known_formats[] = {
    {"n", TARN_NULL, TARN_ARROW_NULLS},
    {"b", TARN_BOOLEAN, TARN_ARROW_BITS},
    {"c", TARN_TINYINT, TARN_ARROW_AS_IS, 1},
    {"s", TARN_SMALLINT, TARN_ARROW_AS_IS, 2},
    {"i", TARN_INT, TARN_ARROW_AS_IS, 4},
    {"l", TARN_BIGINT, TARN_ARROW_AS_IS, 8},
    {"C", TARN_SMALLINT, TARN_ARROW_UNSIGNED, 1},
    {"S", TARN_INT, TARN_ARROW_UNSIGNED, 2},
    {"I", TARN_BIGINT, TARN_ARROW_UNSIGNED, 4},
    {"L", TARN_DECIMAL, TARN_ARROW_UNSIGNED, 8},
    {"e", TARN_FLOAT, TARN_ARROW_HALF_FLOATS, 2},
    {"f", TARN_FLOAT, TARN_ARROW_AS_IS, 4},
    {"g", TARN_DOUBLE, TARN_ARROW_AS_IS, 8},
    {"d:", TARN_DECIMAL, TARN_ARROW_DECIMALS, 16},
    {"u", TARN_STRING, TARN_ARROW_OFFSETS, 4},
    {"U", TARN_STRING, TARN_ARROW_OFFSETS, 8},
    {"vu", TARN_STRING, TARN_ARROW_VIEWS, 16},
    {"z", TARN_BINARY, TARN_ARROW_OFFSETS, 4},
    {"Z", TARN_BINARY, TARN_ARROW_OFFSETS, 8},
    {"vz", TARN_BINARY, TARN_ARROW_VIEWS, 16},
    {"w:", TARN_BINARY, TARN_ARROW_SIZED},
    {"tdD", TARN_DATE, TARN_ARROW_AS_IS, 4},
    {"tdm", TARN_DATE, TARN_ARROW_SIGNED, 8, -MILLIS_PER_DAY},
    {"tts", TARN_TIME, TARN_ARROW_SIGNED, 4, 1000000000},
    {"ttm", TARN_TIME, TARN_ARROW_SIGNED, 4, 1000000},
    {"ttu", TARN_TIME, TARN_ARROW_SIGNED, 8, 1000},
    {"ttn", TARN_TIME, TARN_ARROW_AS_IS, 8},
    {"tss:", TARN_TIMESTAMP, TARN_ARROW_SIGNED, 8, 1000000},
    {"tsm:", TARN_TIMESTAMP, TARN_ARROW_SIGNED, 8, 1000},
    {"tsu:", TARN_TIMESTAMP, TARN_ARROW_AS_IS, 8},
    {"tsn:", TARN_TIMESTAMP, TARN_ARROW_AS_IS, 8},
    {"tDs", TARN_DAY_TIME, TARN_ARROW_SIGNED, 8, 1000000},
    {"tDm", TARN_DAY_TIME, TARN_ARROW_SIGNED, 8, 1000},
    {"tDu", TARN_DAY_TIME, TARN_ARROW_AS_IS, 8},
    {"tDn", TARN_DAY_TIME, TARN_ARROW_SIGNED, 8, -1000},
    {"tiM", TARN_YEAR_MONTH, TARN_ARROW_AS_IS, 4},
    {"+l", TARN_ARRAY, TARN_ARROW_OFFSETS, 4},
    {"+L", TARN_ARRAY, TARN_ARROW_OFFSETS, 8},
    {"+vl", TARN_ARRAY, TARN_ARROW_VIEWS, 4},
    {"+vL", TARN_ARRAY, TARN_ARROW_VIEWS, 8},
    {"+w:", TARN_ARRAY, TARN_ARROW_SIZED},
    {"+m", TARN_MAP, TARN_ARROW_OFFSETS, 4},
    {"+s", TARN_STRUCT, TARN_ARROW_FIELDS},
};

static tarn_status refuse(const struct ArrowSchema *schema, tarn_error *err) {
    return tarn_fail(err, TARN_UNSUPPORTED, "UNSUPPORTED_ARROWTYPE",
                     "the Arrow format \"%s\" of `%s` is not supported", schema->format,
                     schema->name ? schema->name : "");
}

/* The number at `*text`, which moves past it and a comma. */
static long next_number(const char **text) {
    char *end;
    long number = strtol(*text, &end, 10);
    *text = end + (*end == ',');
    return number;
}

static const tarn_type *decimal_type(tarn_arrow_form *form, const char *parameters) {
    if (form->layout == TARN_ARROW_UNSIGNED) return tarn_type_decimal(20, 0);
    long precision = next_number(&parameters), scale = next_number(&parameters);
    long bits = *parameters ? next_number(&parameters) : 128;
    if (precision < 1 || precision > TARN_MAX_PRECISION || scale < 0 || scale > precision) return NULL;
    form->width = (size_t)bits / 8;
    return bits == 32 || bits == 64 || bits == 128 || bits == 256
               ? tarn_type_decimal((int)precision, (int)scale)
               : NULL;
}

typedef struct {
    const char *text;
    size_t length;
} sized_text;

static sized_text next_sized(const char **at) {
    uint32_t length = tarn_load_u32(*at);
    *at += sizeof length + length;
    return (sized_text){*at - length, length};
}

static void find_field_id(const char *metadata, tarn_field *field) {
    const char *at = metadata ? metadata + sizeof(uint32_t) : NULL;
    for (uint32_t left = metadata ? tarn_load_u32(metadata) : 0; left; left--) {
        sized_text key = next_sized(&at), value = next_sized(&at);
        int64_t id;
        if (key.length != strlen(TARN_ARROW_FIELD_ID) ||
            memcmp(key.text, TARN_ARROW_FIELD_ID, key.length) != 0)
            continue;
        field->has_id =
            tarn_parse_integer(value.text, value.length, &id) == TARN_PARSED && id >= 0 && id <= INT32_MAX;
        field->id = field->has_id ? (int32_t)id : 0;
    }
}

static tarn_status import_form(tarn_arena *arena, const struct ArrowSchema *schema, int depth,
                               tarn_arrow_form *out, tarn_error *err);

static tarn_status import_children(tarn_arena *arena, const struct ArrowSchema *schema, tarn_type_id id,
                                   int depth, tarn_arrow_form *out, tarn_error *err) {
    if (id != TARN_STRUCT && schema->n_children != 1) return refuse(schema, err);
    out->child_count = (size_t)schema->n_children;
    tarn_field *fields;
    NEW(fields, out->child_count, arena, err);
    NEW(out->children, out->child_count, arena, err);
    for (size_t i = 0; i < out->child_count; i++) {
        const struct ArrowSchema *child = schema->children[i];
        TRY(import_form(arena, child, depth + 1, &out->children[i], err));
        fields[i] =
            (tarn_field){.type = out->children[i].type, .not_null = !(child->flags & ARROW_FLAG_NULLABLE)};
        TRY_ALLOC(fields[i].name = tarn_arena_strdup(arena, child->name ? child->name : ""), err);
        find_field_id(child->metadata, &fields[i]);
    }
    const tarn_type *entries = id == TARN_MAP ? fields[0].type : NULL;
    if (entries && (entries->id != TARN_STRUCT || entries->field_count != 2)) return refuse(schema, err);
    TRY_ALLOC(out->type = tarn_type_nested(arena, id, entries ? entries->fields : fields,
                                           entries ? 2 : out->child_count),
              err);
    return TARN_OK;
}

static tarn_status import_form(tarn_arena *arena, const struct ArrowSchema *schema, int depth,
                               tarn_arrow_form *out, tarn_error *err) {
    if (depth > TARN_MAX_TYPE_DEPTH)
        return tarn_fail(err, TARN_UNSUPPORTED, "UNSUPPORTED_ARROWTYPE", "the schema has over %d levels",
                         TARN_MAX_TYPE_DEPTH);
    const char *colon = strchr(schema->format, ':'), *parameters = colon ? colon + 1 : "";
    size_t length = colon ? (size_t)(parameters - schema->format) : strlen(schema->format) + 1, known = 0;
    while (known < COUNT_OF(known_formats) &&
           strncmp(known_formats[known].format, schema->format, length) != 0)
        known++;
    if (known == COUNT_OF(known_formats)) return refuse(schema, err);
    tarn_type_id id = known_formats[known].id;
    *out = (tarn_arrow_form){NULL, known_formats[known].layout, known_formats[known].width,
                             known_formats[known].factor};
    if (out->layout == TARN_ARROW_SIZED) out->width = (size_t)next_number(&parameters);

    if (schema->dictionary) {
        if (out->layout != TARN_ARROW_UNSIGNED && (id < TARN_TINYINT || id > TARN_BIGINT))
            return refuse(schema, err);
        NEW(out->dictionary, 1, arena, err);
        TRY(import_form(arena, schema->dictionary, depth + 1, out->dictionary, err));
        out->type = out->dictionary->type;
    } else if (id >= TARN_ARRAY) {
        TRY(import_children(arena, schema, id, depth, out, err));
    } else if (id == TARN_TIMESTAMP) {
        if (!*parameters) id = TARN_TIMESTAMP_NTZ;
        out->type = schema->format[2] == 'n' ? tarn_type_nanos(id) : tarn_type_of(id);
    } else {
        out->type = id == TARN_DECIMAL ? decimal_type(out, parameters) : tarn_type_of(id);
    }
    return out->type ? TARN_OK : refuse(schema, err);
}

tarn_status tarn_arrow_import_schema(tarn_arena *arena, const struct ArrowSchema *schema,
                                     const tarn_arrow_form **out, tarn_error *err) {
    if (!schema->release || strcmp(schema->format, "+s") != 0)
        return tarn_fail(err, TARN_INVALID, "INVALID_ARROW_DATA",
                         "the Arrow schema is not a struct of columns");
    tarn_arrow_form *form;
    NEW(form, 1, arena, err);
    TRY(import_form(arena, schema, 0, form, err));
    *out = form;
    return TARN_OK;
}

const tarn_type *tarn_arrow_form_type(const tarn_arrow_form *form) {
    return form->type;
}
