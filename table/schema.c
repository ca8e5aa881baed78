#include "schema.h"

#include <stdio.h>
#include <strings.h>

#include "json_format.h"

#define TYPE_CHANGES "delta.typeChanges"

/* Indexed by tarn_type_id. Decimals are spelled with their precision and scale. */
static const char *const flat_names[] = {
    [TARN_NULL] = "void",           [TARN_BOOLEAN] = "boolean",
    [TARN_TINYINT] = "byte",        [TARN_SMALLINT] = "short",
    [TARN_INT] = "integer",         [TARN_BIGINT] = "long",
    [TARN_FLOAT] = "float",         [TARN_DOUBLE] = "double",
    [TARN_DECIMAL] = "decimal",     [TARN_STRING] = "string",
    [TARN_BINARY] = "binary",       [TARN_DATE] = "date",
    [TARN_TIMESTAMP] = "timestamp", [TARN_TIMESTAMP_NTZ] = "timestamp_ntz",
};

static tarn_type_label flat_name(const tarn_type *type) {
    if (type->id == TARN_DECIMAL) return tarn_type_name(type);
    tarn_type_label label;
    snprintf(label.text, sizeof label.text, "%s", flat_names[type->id]);
    return label;
}

static tarn_status from_field(tarn_arena *arena, const tarn_field *field, const char *column,
                              tarn_schema_node *out, tarn_error *err) {
    const tarn_type *type = field->type;
    *out = (tarn_schema_node){.id = type->id, .not_null = field->not_null};
    if (field->name) TRY_ALLOC(out->name = tarn_arena_strdup(arena, field->name), err);
    if (!tarn_type_is_nested(type)) {
        out->flat = type;
        if (type->id < COUNT_OF(flat_names) && !type->nanos) return TARN_OK;
        return tarn_fail(err, TARN_UNSUPPORTED, "DELTA_UNSUPPORTED_DATA_TYPES",
                         "a table cannot hold column `%s` of type %s; cast it to %s", column ? column : "",
                         tarn_type_name(type).text, type->nanos ? "TIMESTAMP" : "STRING or BIGINT");
    }
    for (uint32_t i = 0; i < type->field_count; i++) {
        tarn_schema_node child;
        const tarn_field *inner = &type->fields[i];
        TRY(from_field(arena, inner, type->id == TARN_STRUCT ? inner->name : column, &child, err));
        if (type->id != TARN_STRUCT) child.name = type->id == TARN_ARRAY ? "element" : i ? "value" : "key";
        PUSH(out->children, arena, err, child);
    }
    return TARN_OK;
}

tarn_status tarn_schema_from_field(tarn_arena *arena, const tarn_field *field, tarn_schema_node *out,
                                   tarn_error *err) {
    return from_field(arena, field, field->name, out, err);
}

tarn_status tarn_schema_copy(tarn_arena *arena, const tarn_schema_node *from, tarn_schema_node *out,
                             tarn_error *err) {
    tarn_schema_node copy = {.id = from->id, .flat = from->flat, .not_null = from->not_null};
    if (from->name) TRY_ALLOC(copy.name = tarn_arena_strdup(arena, from->name), err);
    TRY(tarn_properties_copy(arena, &from->properties, &copy.properties, err));
    for (size_t i = 0; i < from->children.count; i++) {
        PUSH(copy.children, arena, err, (tarn_schema_node){0});
        TRY(tarn_schema_copy(arena, &from->children.items[i], &copy.children.items[i], err));
    }
    *out = copy;
    return TARN_OK;
}

tarn_schema_node *tarn_schema_child(const tarn_schema_node *parent, const char *name) {
    for (size_t i = 0; i < parent->children.count; i++)
        if (strcasecmp(parent->children.items[i].name, name) == 0) return &parent->children.items[i];
    return NULL;
}

static void allow_nulls(tarn_schema_node *node) {
    node->not_null = false;
    for (size_t i = 0; i < node->children.count; i++) allow_nulls(&node->children.items[i]);
}

tarn_status tarn_schema_merge(tarn_arena *arena, tarn_schema_node *node, const tarn_type *type, bool *changed,
                              tarn_error *err) {
    if (node->id == TARN_NULL && type->id != TARN_NULL) {
        tarn_properties properties = node->properties;
        TRY(tarn_schema_from_field(arena, &(tarn_field){.name = node->name, .type = type}, node, err));
        allow_nulls(node);
        node->properties = properties;
        *changed = true;
    }
    if (node->id != type->id) return TARN_OK;
    for (uint32_t i = 0; i < type->field_count; i++) {
        const tarn_field *field = &type->fields[i];
        tarn_schema_node *child =
            type->id == TARN_STRUCT ? tarn_schema_child(node, field->name) : &node->children.items[i];
        if (child) {
            TRY(tarn_schema_merge(arena, child, field->type, changed, err));
            continue;
        }
        tarn_schema_node added;
        TRY(tarn_schema_from_field(arena, field, &added, err));
        allow_nulls(&added);
        PUSH(node->children, arena, err, added);
        *changed = true;
    }
    return TARN_OK;
}

bool tarn_schema_can_widen(const tarn_type *from, const tarn_type *to) {
    bool small_integer = tarn_type_is_integer(from) && from->id != TARN_BIGINT;
    if (tarn_type_is_integer(to)) return small_integer && from->id < to->id;
    if (to->id == TARN_DOUBLE) return small_integer || from->id == TARN_FLOAT;
    if (to->id == TARN_TIMESTAMP_NTZ) return from->id == TARN_DATE;
    if (to->id != TARN_DECIMAL) return false;
    int whole_digits = to->precision - to->scale;
    if (tarn_type_is_integer(from)) return whole_digits >= (small_integer ? 10 : 20);
    return from->id == TARN_DECIMAL && !tarn_type_equal(from, to) && to->scale >= from->scale &&
           whole_digits >= from->precision - from->scale;
}

tarn_status tarn_schema_widen(tarn_arena *arena, tarn_schema_node *field, const tarn_type *to,
                              tarn_error *err) {
    if (!field->flat || !tarn_schema_can_widen(field->flat, to))
        return tarn_fail(err, TARN_INVALID, "DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP",
                         "column `%s` cannot become %s without rewriting the table", field->name,
                         tarn_type_name(to).text);
    const char *earlier = tarn_properties_get(&field->properties, TYPE_CHANGES);
    const char *end = earlier ? strrchr(earlier, '}') : NULL;
    char *changes;
    TRY_ALLOC(changes = tarn_arena_printf(arena, "%.*s%s{\"fromType\":\"%s\",\"toType\":\"%s\"}]",
                                          end ? (int)(end + 1 - earlier) : 1, end ? earlier : "[",
                                          end ? "," : "", flat_name(field->flat).text, flat_name(to).text),
              err);
    field->id = to->id;
    field->flat = to;
    return tarn_properties_set_json(&field->properties, arena, TYPE_CHANGES, changes, err);
}

bool tarn_schema_any(const tarn_schema_node *node, bool (*test)(const tarn_schema_node *node)) {
    for (size_t i = 0; i < node->children.count; i++)
        if (tarn_schema_any(&node->children.items[i], test)) return true;
    return test(node);
}

static tarn_status parse_flat(const tarn_json *json, tarn_schema_node *out, tarn_error *err) {
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)MIN(json->length, sizeof name), json->text);
    unsigned precision = 10, scale = 0; /* what a bare "decimal" means */
    if (strcmp(name, "decimal") == 0 || sscanf(name, "decimal(%2u ,%2u)", &precision, &scale) == 2) {
        if (precision && precision <= TARN_MAX_PRECISION && scale <= precision)
            out->flat = tarn_type_decimal((int)precision, (int)scale);
    } else if (strncmp(name, "varchar(", 8) == 0 || strncmp(name, "char(", 5) == 0) {
        out->flat = tarn_type_of(TARN_STRING);
    } else {
        for (size_t id = 0; id < COUNT_OF(flat_names); id++)
            if (strcmp(name, flat_names[id]) == 0) out->flat = tarn_type_of((tarn_type_id)id);
    }
    if (!out->flat)
        return tarn_fail(err, TARN_UNSUPPORTED, "DELTA_UNSUPPORTED_DATA_TYPES",
                         "the type %s is not supported", name);
    out->id = out->flat->id;
    return TARN_OK;
}

static tarn_status parse_type(tarn_arena *arena, const tarn_json *json, size_t depth, tarn_schema_node *out,
                              tarn_error *err);

static tarn_status parse_child(tarn_arena *arena, const tarn_json *type, const tarn_json *nullable,
                               size_t depth, tarn_schema_node child, tarn_schema_node *parent,
                               tarn_error *err) {
    child.not_null = tarn_json_is(nullable, TARN_JSON_FALSE);
    TRY(parse_type(arena, type, depth + 1, &child, err));
    PUSH(parent->children, arena, err, child);
    return TARN_OK;
}

static tarn_status parse_fields(tarn_arena *arena, const tarn_json *fields, size_t depth,
                                tarn_schema_node *out, tarn_error *err) {
    TARN_JSON_EACH(field, fields) {
        tarn_schema_node child = {0};
        TRY(tarn_json_member_text(arena, field, "name", true, &child.name, err));
        TRY(tarn_properties_parse(arena, tarn_json_get(field, "metadata"), &child.properties, err));
        TRY_IN(parse_child(arena, tarn_json_get(field, "type"), tarn_json_get(field, "nullable"), depth,
                           child, out, err),
               err, "column `%s`", child.name);
    }
    return TARN_OK;
}

static tarn_status parse_type(tarn_arena *arena, const tarn_json *json, size_t depth, tarn_schema_node *out,
                              tarn_error *err) {
    if (depth >= TARN_MAX_TYPE_DEPTH)
        return tarn_fail(err, TARN_CORRUPT, "CORRUPT_LOG", "types nest more than %d deep",
                         TARN_MAX_TYPE_DEPTH);
    if (tarn_json_is(json, TARN_JSON_STRING)) return parse_flat(json, out, err);
    const tarn_json *kind = tarn_json_get(json, "type");
    if (tarn_json_text_is(kind, "udt"))
        return parse_type(arena, tarn_json_get(json, "sqlType"), depth + 1, out, err);
    if (tarn_json_text_is(kind, "struct")) {
        out->id = TARN_STRUCT;
        return parse_fields(arena, tarn_json_get(json, "fields"), depth, out, err);
    }
    if (tarn_json_text_is(kind, "array")) {
        out->id = TARN_ARRAY;
        return parse_child(arena, tarn_json_get(json, "elementType"), tarn_json_get(json, "containsNull"),
                           depth, (tarn_schema_node){.name = "element"}, out, err);
    }
    if (!tarn_json_text_is(kind, "map"))
        return tarn_fail(err, TARN_CORRUPT, "CORRUPT_LOG", "a type is missing or malformed");
    out->id = TARN_MAP;
    TRY(parse_child(arena, tarn_json_get(json, "keyType"), NULL, depth, (tarn_schema_node){.name = "key"},
                    out, err));
    return parse_child(arena, tarn_json_get(json, "valueType"), tarn_json_get(json, "valueContainsNull"),
                       depth, (tarn_schema_node){.name = "value"}, out, err);
}

tarn_status tarn_schema_parse(tarn_arena *arena, const tarn_json *json, tarn_schema_node *out,
                              tarn_error *err) {
    *out = (tarn_schema_node){0};
    TRY(parse_type(arena, json, 0, out, err));
    return out->id == TARN_STRUCT ? TARN_OK
                                  : tarn_fail(err, TARN_CORRUPT, "CORRUPT_LOG", "the schema is not a struct");
}

tarn_status tarn_schema_write(const tarn_schema_node *node, tarn_buffer *out, tarn_error *err) {
    if (node->flat) return tarn_json_format(out, err, "%s", flat_name(node->flat).text);
    const tarn_schema_node *children = node->children.items;
    if (node->id == TARN_ARRAY) {
        TRY(tarn_json_format(out, err, "{\"type\":\"array\",\"elementType\":"));
        TRY(tarn_schema_write(&children[0], out, err));
        return tarn_json_format(out, err, ",\"containsNull\":%d}", !children[0].not_null);
    }
    if (node->id == TARN_MAP) {
        TRY(tarn_json_format(out, err, "{\"type\":\"map\",\"keyType\":"));
        TRY(tarn_schema_write(&children[0], out, err));
        TRY(tarn_json_key(out, "valueType", err));
        TRY(tarn_schema_write(&children[1], out, err));
        return tarn_json_format(out, err, ",\"valueContainsNull\":%d}", !children[1].not_null);
    }
    TRY(tarn_json_format(out, err, "{\"type\":\"struct\",\"fields\":["));
    for (size_t i = 0; i < node->children.count; i++) {
        TRY(tarn_json_separate(out, err));
        TRY(tarn_json_format(out, err, "{\"name\":%s,\"type\":", children[i].name));
        TRY(tarn_schema_write(&children[i], out, err));
        TRY(tarn_json_format(out, err, ",\"nullable\":%d,\"metadata\":", !children[i].not_null));
        TRY(tarn_properties_write(&children[i].properties, out, err));
        TRY(tarn_json_format(out, err, "}"));
    }
    return tarn_json_format(out, err, "]}");
}
