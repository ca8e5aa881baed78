#include "parquet/read/schema.h"

#define ABSENT (-1)

typedef struct {
    const char *name;
    int32_t physical, length, repetition, child_count, converted, scale, precision;
    bool has_id;
    int32_t id;
    int32_t logical;
    int32_t unit, bits;
    bool is_utc, is_unsigned;
} element;

typedef struct {
    const element *next, *end;
    tarn_arena *arena;
    tarn_parquet_schema *schema;
    tarn_error *err;
} mapper;

/* What an element inherits from the groups above it. */
typedef struct {
    const char *path; /* NULL at the root */
    unsigned depth, type_depth;
    uint8_t definition, repetition;
} place;

/* The id of the member that a union holds, whose contents do not matter. */
static int32_t parse_union_tag(tarn_thrift_reader *r, tarn_thrift_type type) {
    int32_t tag = 0;
    tarn_thrift_enter(r, type);
    for (tarn_thrift_field f = {0}; tarn_thrift_next(r, &f); tarn_thrift_skip(r, f.type)) tag = f.id;
    return tag;
}

static void parse_logical_type(tarn_thrift_reader *r, tarn_thrift_type type, element *e) {
    tarn_thrift_enter(r, type);
    for (tarn_thrift_field member = {0}; tarn_thrift_next(r, &member);) {
        e->logical = member.id;
        bool is_decimal = member.id == TARN_LOGICAL_DECIMAL, is_integer = member.id == TARN_LOGICAL_INTEGER;
        bool has_unit = member.id == TARN_LOGICAL_TIME || member.id == TARN_LOGICAL_TIMESTAMP;
        tarn_thrift_enter(r, member.type);
        for (tarn_thrift_field f = {0}; tarn_thrift_next(r, &f);) {
            if (is_decimal && f.id == 1)
                e->scale = tarn_thrift_i32(r, f.type);
            else if (is_decimal && f.id == 2)
                e->precision = tarn_thrift_i32(r, f.type);
            else if (is_integer && f.id == 1)
                e->bits = tarn_thrift_i32(r, f.type);
            else if (is_integer && f.id == 2)
                e->is_unsigned = !tarn_thrift_bool(r, f.type);
            else if (has_unit && f.id == 1)
                e->is_utc = tarn_thrift_bool(r, f.type);
            else if (has_unit && f.id == 2)
                e->unit = parse_union_tag(r, f.type);
            else
                tarn_thrift_skip(r, f.type);
        }
    }
}

/* LogicalTypes.md, "Compatibility". */
static void adopt_converted_type(element *e) {
    static const struct {
        uint8_t logical, unit, bits;
    } meanings[] = {
        [TARN_CONVERTED_UTF8] = {TARN_LOGICAL_STRING},
        [TARN_CONVERTED_MAP] = {TARN_LOGICAL_MAP},
        [TARN_CONVERTED_MAP_KEY_VALUE] = {TARN_LOGICAL_MAP},
        [TARN_CONVERTED_LIST] = {TARN_LOGICAL_LIST},
        [TARN_CONVERTED_ENUM] = {TARN_LOGICAL_ENUM},
        [TARN_CONVERTED_DECIMAL] = {TARN_LOGICAL_DECIMAL},
        [TARN_CONVERTED_DATE] = {TARN_LOGICAL_DATE},
        [TARN_CONVERTED_TIME_MILLIS] = {TARN_LOGICAL_TIME, TARN_UNIT_MILLIS},
        [TARN_CONVERTED_TIME_MICROS] = {TARN_LOGICAL_TIME, TARN_UNIT_MICROS},
        [TARN_CONVERTED_TIMESTAMP_MILLIS] = {TARN_LOGICAL_TIMESTAMP, TARN_UNIT_MILLIS},
        [TARN_CONVERTED_TIMESTAMP_MICROS] = {TARN_LOGICAL_TIMESTAMP, TARN_UNIT_MICROS},
        [TARN_CONVERTED_UINT_8] = {TARN_LOGICAL_INTEGER, .bits = 8},
        [TARN_CONVERTED_UINT_16] = {TARN_LOGICAL_INTEGER, .bits = 16},
        [TARN_CONVERTED_UINT_32] = {TARN_LOGICAL_INTEGER, .bits = 32},
        [TARN_CONVERTED_UINT_64] = {TARN_LOGICAL_INTEGER, .bits = 64},
        [TARN_CONVERTED_INT_8] = {TARN_LOGICAL_INTEGER, .bits = 8},
        [TARN_CONVERTED_INT_16] = {TARN_LOGICAL_INTEGER, .bits = 16},
        [TARN_CONVERTED_INT_32] = {TARN_LOGICAL_INTEGER, .bits = 32},
        [TARN_CONVERTED_INT_64] = {TARN_LOGICAL_INTEGER, .bits = 64},
        [TARN_CONVERTED_JSON] = {TARN_LOGICAL_JSON},
        [TARN_CONVERTED_BSON] = {TARN_LOGICAL_BSON},
        [TARN_CONVERTED_INTERVAL] = {TARN_LOGICAL_INTERVAL},
    };
    if (e->converted < 0 || (size_t)e->converted >= COUNT_OF(meanings)) return;
    e->logical = meanings[e->converted].logical;
    e->unit = meanings[e->converted].unit;
    e->bits = meanings[e->converted].bits;
    e->is_utc = true;
    e->is_unsigned = e->converted >= TARN_CONVERTED_UINT_8 && e->converted <= TARN_CONVERTED_UINT_64;
}

static tarn_status parse_element(tarn_thrift_reader *r, tarn_arena *arena, element *e, tarn_error *err) {
    *e = (element){.physical = ABSENT, .converted = TARN_CONVERTED_NONE};
    tarn_cursor name = {(const uint8_t *)"", 0};
    for (tarn_thrift_field f = {0}; tarn_thrift_next(r, &f);) {
        switch (f.id) {
        case 1: e->physical = tarn_thrift_i32(r, f.type); break;
        case 2: e->length = tarn_thrift_i32(r, f.type); break;
        case 3: e->repetition = tarn_thrift_i32(r, f.type); break;
        case 4: name = tarn_thrift_binary(r, f.type); break;
        case 5: e->child_count = tarn_thrift_i32(r, f.type); break;
        case 6: e->converted = tarn_thrift_i32(r, f.type); break;
        case 7: e->scale = tarn_thrift_i32(r, f.type); break;
        case 8: e->precision = tarn_thrift_i32(r, f.type); break;
        case 9: e->id = tarn_thrift_i32(r, f.type), e->has_id = true; break;
        case 10: parse_logical_type(r, f.type, e); break;
        default: tarn_thrift_skip(r, f.type);
        }
    }
    TRY(tarn_thrift_check(r, err));
    if (e->logical == TARN_LOGICAL_NONE) adopt_converted_type(e);
    TRY_ALLOC(e->name = tarn_arena_text(arena, (const char *)name.at, name.left), err);
    return TARN_OK;
}

static const tarn_type *integer_type(const element *e) {
    if (e->physical == TARN_PHYSICAL_INT64)
        return e->is_unsigned ? tarn_type_decimal(20, 0) : tarn_type_of(TARN_BIGINT);
    if (e->physical != TARN_PHYSICAL_INT32) return NULL;
    tarn_type_id id = e->bits == 8 ? TARN_TINYINT : e->bits == 16 ? TARN_SMALLINT : TARN_INT;
    return tarn_type_of(e->is_unsigned ? id + 1 : id);
}

/* A wider decimal than Tarn's is read as long as its values fit. */
static const tarn_type *decimal_type(const element *e) {
    bool can_hold = e->physical == TARN_PHYSICAL_INT32 || e->physical == TARN_PHYSICAL_INT64 ||
                    e->physical >= TARN_PHYSICAL_BYTE_ARRAY;
    int precision = MIN(e->precision, TARN_MAX_PRECISION);
    return can_hold && precision > 0 && e->scale >= 0 && e->scale <= precision
               ? tarn_type_decimal(precision, e->scale)
               : NULL;
}

static const tarn_type *type_if(bool fits, tarn_type_id id) {
    return fits ? tarn_type_of(id) : NULL;
}

/* NULL if the annotation is unknown or does not suit the physical type. */
static const tarn_type *annotated_type(const element *e) {
    bool is_32 = e->physical == TARN_PHYSICAL_INT32, is_64 = e->physical == TARN_PHYSICAL_INT64;
    bool has_unit = e->unit >= TARN_UNIT_MILLIS && e->unit <= TARN_UNIT_NANOS;
    int32_t length = e->physical == TARN_PHYSICAL_FIXED ? e->length : 0;
    switch (e->logical) {
    case TARN_LOGICAL_STRING:
    case TARN_LOGICAL_ENUM:
    case TARN_LOGICAL_JSON: return type_if(e->physical >= TARN_PHYSICAL_BYTE_ARRAY, TARN_STRING);
    case TARN_LOGICAL_DECIMAL: return decimal_type(e);
    case TARN_LOGICAL_DATE: return type_if(is_32, TARN_DATE);
    case TARN_LOGICAL_TIME:
        return type_if(has_unit && (e->unit == TARN_UNIT_MILLIS ? is_32 : is_64), TARN_TIME);
    case TARN_LOGICAL_TIMESTAMP: {
        tarn_type_id id = e->is_utc ? TARN_TIMESTAMP : TARN_TIMESTAMP_NTZ;
        return is_64 && e->unit == TARN_UNIT_NANOS ? tarn_type_nanos(id) : type_if(is_64 && has_unit, id);
    }
    case TARN_LOGICAL_INTERVAL: return type_if(length == 12, TARN_INTERVAL);
    case TARN_LOGICAL_INTEGER: return integer_type(e);
    case TARN_LOGICAL_NULL: return tarn_type_of(TARN_NULL);
    case TARN_LOGICAL_UUID: return type_if(length == 16, TARN_STRING);
    case TARN_LOGICAL_FLOAT16: return type_if(length == 2, TARN_FLOAT);
    case TARN_LOGICAL_BSON: return type_if(e->physical == TARN_PHYSICAL_BYTE_ARRAY, TARN_BINARY);
    default: return NULL;
    }
}

static tarn_status map_leaf(mapper *m, const element *e, place at, tarn_stored_node *out) {
    static const tarn_type_id plain_types[] = {TARN_BOOLEAN, TARN_INT,    TARN_BIGINT, TARN_TIMESTAMP,
                                               TARN_FLOAT,   TARN_DOUBLE, TARN_BINARY, TARN_BINARY};
    if (e->physical < 0 || e->physical > TARN_PHYSICAL_FIXED ||
        (e->physical == TARN_PHYSICAL_FIXED && e->length <= 0))
        return tarn_fail_corrupt(m->err, "column `%s` has no valid physical type", at.path);
    tarn_parquet_leaf leaf = {.path = at.path,
                              .type = annotated_type(e),
                              .physical = e->physical,
                              .fixed_length = e->physical == TARN_PHYSICAL_FIXED ? e->length : 0,
                              .max_definition = at.definition,
                              .max_repetition = at.repetition};
    if (leaf.type) {
        leaf.logical = e->logical;
        leaf.unit = e->unit;
        leaf.is_unsigned = e->is_unsigned;
    } else {
        leaf.type = tarn_type_of(plain_types[e->physical]);
        leaf.has_unknown_type = e->logical != TARN_LOGICAL_NONE;
    }
    out->type = leaf.type;
    PUSH(m->schema->leaves, m->arena, m->err, leaf);
    return TARN_OK;
}

static bool is_group(const element *e) {
    return e->child_count > 0 || e->physical == ABSENT;
}

/* Takes the next element, and moves `at` down into it. */
static tarn_status descend(mapper *m, place *at, const element **out) {
    if (m->next == m->end) return tarn_fail_corrupt(m->err, "the schema ends early");
    const element *e = *out = m->next++;
    if (e->repetition < TARN_REQUIRED || e->repetition > TARN_REPEATED || e->child_count < 0 ||
        e->child_count > m->end - m->next)
        return tarn_fail_corrupt(m->err, "the schema's field `%s` is damaged", e->name);
    if (++at->depth >= TARN_PARQUET_MAX_DEPTH || at->type_depth >= TARN_MAX_TYPE_DEPTH - 1)
        return tarn_fail(m->err, TARN_UNSUPPORTED, "LIMIT_EXCEEDED",
                         "the schema is nested too deeply at field `%s`", e->name);
    at->definition += e->repetition != TARN_REQUIRED;
    at->repetition += e->repetition == TARN_REPEATED;
    TRY_ALLOC(at->path = at->path ? tarn_arena_printf(m->arena, "%s.%s", at->path, e->name) : e->name,
              m->err);
    return TARN_OK;
}

static tarn_status map_value(mapper *m, const element *e, place at, tarn_stored_node *out);
static tarn_status map_field(mapper *m, place at, tarn_field *field, tarn_stored_node *out);

static tarn_stored_node node_at(const mapper *m, place at) {
    return (tarn_stored_node){.definition = at.definition,
                              .repetition = at.repetition,
                              .first_leaf = (uint32_t)m->schema->leaves.count};
}

/* The next `count` elements become the fields of `out`. */
static tarn_status map_fields(mapper *m, tarn_type_id id, size_t count, place at, tarn_stored_node *out) {
    tarn_field *fields;
    tarn_stored_node *children;
    NEW(fields, count, m->arena, m->err);
    NEW(children, count, m->arena, m->err);
    at.type_depth++;
    for (size_t i = 0; i < count; i++) {
        TRY(map_field(m, at, &fields[i], &children[i]));
        if (id != TARN_STRUCT) fields[i].name = id == TARN_ARRAY ? "element" : i ? "value" : "key";
    }
    out->children = children;
    TRY_ALLOC(out->type = tarn_type_nested(m->arena, id, fields, count), m->err);
    return TARN_OK;
}

/* `out` becomes a list whose element is the repeated field itself. */
static tarn_status map_repeated(mapper *m, const element *repeated, place inside, tarn_stored_node *out) {
    tarn_stored_node *child;
    NEW(child, 1, m->arena, m->err);
    inside.type_depth++;
    TRY(map_value(m, repeated, inside, child));
    tarn_field field = {.name = "element", .type = child->type, .not_null = true};
    out->children = child;
    TRY_ALLOC(out->type = tarn_type_nested(m->arena, TARN_ARRAY, &field, 1), m->err);
    return TARN_OK;
}

/* LogicalTypes.md, "Backward-compatibility rules". */
static bool is_own_element(const element *list, const element *repeated) {
    if (repeated->child_count != 1 || repeated[1].repetition == TARN_REPEATED) return true;
    size_t length = strlen(list->name);
    return !strcmp(repeated->name, "array") ||
           (!strncmp(repeated->name, list->name, length) && !strcmp(repeated->name + length, "_tuple"));
}

/* One value of an element, whatever its repetition. */
static tarn_status map_value(mapper *m, const element *e, place at, tarn_stored_node *out) {
    *out = node_at(m, at);
    if (!is_group(e)) return map_leaf(m, e, at, out);
    if (!e->child_count) { /* it has no levels, so nothing is known of it */
        out->type = tarn_type_of(TARN_NULL);
        return TARN_OK;
    }
    bool wraps_repeated = e->child_count == 1 && m->next->repetition == TARN_REPEATED;
    bool is_map = e->logical == TARN_LOGICAL_MAP && (m->next->child_count == 1 || m->next->child_count == 2);
    if (!wraps_repeated || !(is_map || e->logical == TARN_LOGICAL_LIST))
        return map_fields(m, TARN_STRUCT, (size_t)e->child_count, at, out);

    const element *repeated;
    TRY(descend(m, &at, &repeated));
    if (is_map && repeated->child_count == 2) return map_fields(m, TARN_MAP, 2, at, out);
    if (!is_map && is_own_element(e, repeated)) return map_repeated(m, repeated, at, out);
    return map_fields(m, TARN_ARRAY, 1, at, out); /* a map without values is the list of its keys */
}

static tarn_status map_field(mapper *m, place at, tarn_field *field, tarn_stored_node *out) {
    const element *e;
    *out = node_at(m, at);
    TRY(descend(m, &at, &e));
    TRY(e->repetition == TARN_REPEATED ? map_repeated(m, e, at, out) : map_value(m, e, at, out));
    if (out->first_leaf == m->schema->leaves.count) out->type = tarn_type_of(TARN_NULL);
    *field = (tarn_field){.name = e->name,
                          .type = out->type,
                          .not_null = e->repetition != TARN_OPTIONAL && out->type->id != TARN_NULL,
                          .has_id = e->has_id,
                          .id = e->id};
    return TARN_OK;
}

tarn_status tarn_parquet_parse_schema(tarn_thrift_reader *r, tarn_thrift_type type, tarn_arena *arena,
                                      tarn_parquet_schema *out, tarn_error *err) {
    tarn_thrift_type element_type;
    size_t count = tarn_thrift_list(r, type, &element_type);
    tarn_thrift_enter(r, element_type);
    TRY(tarn_thrift_check(r, err));
    SCOPED(tarn_buffer_done) tarn_buffer parsed = {.budget = arena->budget};
    for (size_t i = 0; i < count; i++) {
        element e;
        TRY(parse_element(r, arena, &e, err));
        TRY(tarn_buffer_append(&parsed, &e, sizeof e, err));
    }
    const element *root = (const element *)parsed.data;
    if (!count || root->child_count < 0 || (size_t)root->child_count >= count)
        return tarn_fail_corrupt(err, "the schema's root is damaged");
    *out = (tarn_parquet_schema){0};
    mapper m = {root + 1, root + count, arena, out, err};
    TRY(map_fields(&m, TARN_STRUCT, (size_t)root->child_count, (place){0}, &out->root));
    return m.next == m.end ? TARN_OK : tarn_fail_corrupt(err, "the schema has fields outside its root");
}
