#include "text/json_values.h"

#include <strings.h>

#include "core/value_text_scan.h"
#include "text/fast_cells.h"
#include "text/json_write.h"

#define MAX_DEPTH 100 /* deeper values are kept as text */

static bool is_container(const tarn_json *node) {
    return node->kind >= TARN_JSON_ARRAY;
}

/* Keys tend to come in the same order in every object, so the place after the last one is tried first. */
static ALWAYS_INLINE bool find_child(const tarn_text_field *parent, const tarn_json *member, size_t *place) {
    if (LIKELY(*place < parent->children.count)) {
        const tarn_text_field *next = parent->children.items[*place];
        if (next->name_length == member->key_length &&
            tarn_padded_equal(next->name, member->key, member->key_length))
            return true;
    }
    const size_t *found = tarn_name_map_find(&parent->places, member->key, member->key_length);
    if (found) *place = *found;
    return found;
}

/* The TARN_CELL_ kinds that a scalar may be. Programs write the numbers that JSON lacks as strings. */
static unsigned kinds_of(const tarn_cell_reader *cells, const tarn_json *node) {
    if (node->kind <= TARN_JSON_TRUE) return TARN_CELL_BOOLEAN;
    if (node->kind != TARN_JSON_STRING) return TARN_CELL_NUMBER;
    tarn_scanner s = {node->text, node->text + node->length};
    tarn_scan_char(&s, '-');
    if ((tarn_scan_text(&s, "NaN") || tarn_scan_text(&s, "Infinity")) && s.at == s.end)
        return TARN_CELL_NUMBER;
    return cells->options->detect ? TARN_CELL_DATE : 0;
}

/* ---- Evidence ---- */

static tarn_status observe(tarn_json_observer *o, tarn_text_field *field, const tarn_json *node, int depth);

static tarn_status observe_members(tarn_json_observer *o, tarn_text_field *parent, const tarn_json *object,
                                   int depth) {
    size_t place = 0;
    TARN_JSON_EACH(member, object) {
        if (!find_child(parent, member, &place)) {
            parent->has_too_many_keys |=
                depth && !parent->given && parent->children.count > TARN_TEXT_MAX_STRUCT_FIELDS;
            if (parent->closed || parent->has_too_many_keys) continue;
            TRY(tarn_text_field_child(o->arena, parent, depth ? NULL : o->known, member->key,
                                      member->key_length, &place, o->err));
            parent->children.items[place]->first_seen = o->clock++;
        }
        TRY(observe(o, parent->children.items[place++], member, depth + 1));
    }
    return TARN_OK;
}

static tarn_status observe(tarn_json_observer *o, tarn_text_field *field, const tarn_json *node, int depth) {
    if (node->kind == TARN_JSON_NULL) return TARN_OK;
    bool array = node->kind == TARN_JSON_ARRAY;
    if (field->given) {
        if (!is_container(node) || !tarn_type_is_nested(field->given) ||
            array != (field->given->id == TARN_ARRAY))
            return TARN_OK;
    } else if (!is_container(node) || depth > MAX_DEPTH) {
        tarn_evidence_add(&field->evidence, o->cells, is_container(node) ? 0 : kinds_of(o->cells, node),
                          node->text, node->length);
        return TARN_OK;
    } else {
        *(array ? &field->has_array : &field->has_object) = true;
        if (field->evidence.seen || (field->has_array && field->has_object)) return TARN_OK;
    }
    if (!array && (!field->given || field->given->id == TARN_STRUCT))
        return observe_members(o, field, node, depth);
    size_t place;
    TRY(tarn_text_field_child(o->arena, field, NULL, "", 0, &place, o->err));
    TARN_JSON_EACH(element, node) TRY(observe(o, field->children.items[place], element, depth + 1));
    return TARN_OK;
}

tarn_status tarn_json_observe_row(tarn_json_observer *observer, tarn_text_field *root,
                                  const tarn_json *object) {
    return observe_members(observer, root, object, 0);
}

tarn_status tarn_json_observe(tarn_json_observer *observer, tarn_text_field *field, const tarn_json *node) {
    return observe(observer, field, node, 1);
}

/* ---- Values ---- */

tarn_status tarn_json_write_compact(tarn_buffer *out, const tarn_json *node, bool as_doubles,
                                    tarn_error *err) {
    tarn_value number = {0};
    if (as_doubles && node->kind == TARN_JSON_REAL &&
        !tarn_parse_double(node->text, node->length, &number.real))
        return tarn_value_write(tarn_type_of(TARN_DOUBLE), &number, TARN_TEXT_CAST, NULL, out, err);
    if (node->kind == TARN_JSON_STRING) return tarn_json_write_string(out, node->text, node->length, err);
    if (!is_container(node)) return tarn_buffer_append(out, node->text, node->length, err);
    bool array = node->kind == TARN_JSON_ARRAY;
    TRY(tarn_buffer_append_text(out, array ? "[" : "{", err));
    TARN_JSON_EACH(child, node) {
        if (child != node + 1) TRY(tarn_buffer_append_text(out, ",", err));
        if (!array) {
            TRY(tarn_json_write_string(out, child->key, child->key_length, err));
            TRY(tarn_buffer_append_text(out, ":", err));
        }
        TRY(tarn_json_write_compact(out, child, as_doubles, err));
    }
    return tarn_buffer_append_text(out, array ? "]" : "}", err);
}

static void note_problem(tarn_json_converter *c, tarn_cell_result problem, const tarn_text_field *field,
                         const char *text, size_t length) {
    c->contradicted |= field->format.inferred && problem < TARN_CELL_REPEATED_KEY;
    if (!c->problem)
        *c = (tarn_json_converter){c->cells, c->err, c->contradicted, problem, field, text, length};
}

static tarn_status misfit(tarn_json_converter *c, tarn_cell_result problem, const tarn_text_field *field,
                          const tarn_json *node, tarn_column *out) {
    if (problem == TARN_CELL_NO_MEMORY) return tarn_fail_memory(c->err);
    note_problem(c, problem, field, node->text, node->length);
    c->last_misfit = field;
    return tarn_column_append_nulls(out, 1, c->err);
}

static tarn_status convert_to_text(tarn_json_converter *c, const tarn_text_field *field,
                                   const tarn_json *node, tarn_column *out) {
    if (field->format.unknown) {
        tarn_evidence evidence = {0};
        if (!is_container(node))
            tarn_evidence_add(&evidence, c->cells, kinds_of(c->cells, node), node->text, node->length);
        bool still_empty = node->kind == TARN_JSON_OBJECT && !node->count;
        c->contradicted |= evidence.ruled_out != TARN_CELL_ANY && !still_empty;
    }
    SCOPED(tarn_buffer_done) tarn_buffer compact = {.budget = c->cells->arena->budget};
    tarn_value value = {.text = tarn_string_of_padded(node->text, node->length)};
    bool as_doubles = c->cells->options->for_function;
    if (is_container(node) || (as_doubles && node->kind == TARN_JSON_REAL)) {
        TRY(tarn_json_write_compact(&compact, node, as_doubles, c->err));
        value.text = tarn_string_of(compact.data, compact.size);
    }
    return tarn_column_append_value(out, &value, c->err);
}

static tarn_cell_result convert_scalar(tarn_json_converter *c, const tarn_cell_format *format,
                                       const tarn_json *node, tarn_value *out) {
    const tarn_type *type = format->type;
    unsigned wanted = type->id == TARN_BOOLEAN     ? TARN_CELL_BOOLEAN
                      : tarn_type_is_numeric(type) ? TARN_CELL_NUMBER
                                                   : TARN_CELL_DATE;
    bool detect = c->cells->options->detect, string = node->kind == TARN_JSON_STRING;
    int64_t seconds;
    if (!detect && type->id == TARN_TIMESTAMP && tarn_json_int64(node, &seconds)) {
        out->integer = (tarn_i128)seconds * TARN_MICROS_PER_SECOND;
        return out->integer == (int64_t)out->integer ? TARN_CELL_FITS : TARN_CELL_OUT_OF_RANGE;
    }
    bool text_will_do = !format->inferred && (detect || wanted == TARN_CELL_DATE || type->id == TARN_DECIMAL);
    if (!(string && text_will_do) && kinds_of(c->cells, node) != wanted) return TARN_CELL_MALFORMED;
    if (!detect && tarn_type_is_integer(type) && node->kind != TARN_JSON_INTEGER) return TARN_CELL_MALFORMED;
    return tarn_cell_convert(c->cells, format, node->text, node->length, out);
}

/* Appends the commonest values, as programs write them, to a column that has room. False for all others. */
static ALWAYS_INLINE bool append_quickly(const tarn_json_converter *c, const tarn_cell_format *format,
                                         const tarn_json *node, tarn_column *out) {
    if (out->data.capacity - out->data.size < sizeof(tarn_string) ||
        (out->nulls.size && out->nulls.size == out->nulls.capacity) || out->rows >= UINT32_MAX)
        return false;
    void *slot = out->data.data + out->data.size;
    tarn_type_id id = format->type->id;
    bool string = node->kind == TARN_JSON_STRING, is_utc;
    size_t width = sizeof(int64_t);
    if (string && id == TARN_STRING) {
        *(tarn_string *)slot = tarn_string_of_padded(node->text, node->length);
        if (format->unknown ||
            (node->length > TARN_INLINE_BYTES && (size_t)(out->text.end - out->text.at) <= node->length) ||
            !tarn_string_keep(slot, &out->text))
            return false;
        width = sizeof(tarn_string);
    } else if (string && id == TARN_DATE) {
        if (tarn_text_options_have_patterns(c->cells->options) ||
            !tarn_fast_date(node->text, node->length, slot))
            return false;
        width = sizeof(int32_t);
    } else if (string && id == TARN_TIMESTAMP) {
        if (tarn_text_options_have_patterns(c->cells->options) || format->type->nanos ||
            !tarn_fast_timestamp(node->text, node->length, slot, &is_utc))
            return false;
        if (!is_utc) *(int64_t *)slot = tarn_local_to_utc(c->cells->options->zone, *(int64_t *)slot);
    } else if (string || !(id == TARN_BIGINT ? tarn_fast_integer(node->text, node->length, slot)
                                             : id == TARN_DOUBLE &&
                                                   tarn_fast_double(node->text, node->length, '.', slot))) {
        return false;
    }
    if (out->nulls.size) out->nulls.data[out->nulls.size++] = 0;
    out->data.size += width;
    out->rows++;
    return true;
}

/* An element that does not fit spoils its array or map. */
static tarn_status convert_element(tarn_json_converter *c, const tarn_text_field *field,
                                   const tarn_json *node, tarn_column *out, bool *spoiled) {
    c->last_misfit = NULL;
    TRY(tarn_json_convert(c, field, node, out));
    *spoiled |= c->last_misfit == field;
    return TARN_OK;
}

static tarn_status convert_map(tarn_json_converter *c, const tarn_text_field *field, const tarn_json *object,
                               tarn_column *out, bool *spoiled) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = c->cells->arena->budget};
    tarn_name_map keys = {0};
    tarn_cell_format key_format = {.type = field->format.type->fields[0].type, .decimal_mark = '.'};
    TARN_JSON_EACH(member, object) {
        tarn_value key;
        size_t *first =
            tarn_name_map_put(&keys, &arena, member->key, member->key_length, (size_t)(member - object));
        TRY_ALLOC(first, c->err);
        tarn_cell_result problem =
            *first != (size_t)(member - object) ? TARN_CELL_REPEATED_KEY
            : tarn_type_is_nested(key_format.type)
                ? TARN_CELL_MALFORMED
                : tarn_cell_convert(c->cells, &key_format, member->key, member->key_length, &key);
        if (problem == TARN_CELL_NO_MEMORY) return tarn_fail_memory(c->err);
        if (problem || key.is_null) {
            note_problem(c, problem ? problem : TARN_CELL_MALFORMED, field, member->key, member->key_length);
            continue;
        }
        TRY(tarn_column_append_value(&out->children[0], &key, c->err));
        TRY(convert_element(c, field->children.items[0], member, &out->children[1], spoiled));
    }
    return TARN_OK;
}

static tarn_status convert_nested(tarn_json_converter *c, const tarn_text_field *field, const tarn_json *node,
                                  tarn_column *out) {
    tarn_type_id id = field->format.type->id;
    if (node->kind != (id == TARN_ARRAY ? TARN_JSON_ARRAY : TARN_JSON_OBJECT))
        return misfit(c, TARN_CELL_MALFORMED, field, node, out);
    if (id == TARN_STRUCT) {
        TRY(tarn_json_convert_members(c, field, node, NULL, out->rows, out->children));
        return tarn_column_end_nested(out, c->err);
    }
    const tarn_text_field *inner = field->children.items[0];
    bool spoiled = false;
    if (id == TARN_MAP) {
        TRY(convert_map(c, field, node, out, &spoiled));
    } else {
        TARN_JSON_EACH(element, node) TRY(convert_element(c, inner, element, out->children, &spoiled));
    }
    return spoiled ? misfit(c, TARN_CELL_MALFORMED, field, node, out) : tarn_column_end_nested(out, c->err);
}

tarn_status tarn_json_convert(tarn_json_converter *c, const tarn_text_field *field, const tarn_json *node,
                              tarn_column *out) {
    const tarn_type *type = field->format.type;
    if (append_quickly(c, &field->format, node, out)) return TARN_OK;
    if (node->kind == TARN_JSON_NULL) return tarn_column_append_nulls(out, 1, c->err);
    if (type->id == TARN_STRING) return convert_to_text(c, field, node, out);
    if (tarn_type_is_nested(type)) return convert_nested(c, field, node, out);
    if (is_container(node)) return misfit(c, TARN_CELL_MALFORMED, field, node, out);
    tarn_value value = {0};
    tarn_cell_result problem = convert_scalar(c, &field->format, node, &value);
    return problem ? misfit(c, problem, field, node, out) : tarn_column_append_value(out, &value, c->err);
}

static tarn_status convert_last_members(tarn_json_converter *c, const tarn_text_field *parent,
                                        const tarn_json *object, tarn_column *columns) {
    const tarn_json **members;
    size_t place = 0;
    NEW(members, parent->children.count + 1, c->cells->arena, c->err);
    TARN_JSON_EACH(member, object) {
        if (find_child(parent, member, &place)) members[place++] = member;
    }
    for (size_t i = 0; i < parent->children.count; i++)
        TRY(members[i] ? tarn_json_convert(c, parent->children.items[i], members[i], &columns[i])
                       : tarn_column_append_nulls(&columns[i], 1, c->err));
    return TARN_OK;
}

/* For a key without a field. A row's own key may be that of a column which comes from its folder. */
static bool is_unlisted(const tarn_json_converter *c, const tarn_json *member, bool is_in_row) {
    const tarn_type *schema = c->cells->options->only_keys;
    if (!schema || member->kind == TARN_JSON_NULL) return false;
    for (size_t i = 0; is_in_row && i < schema->field_count; i++)
        if (strlen(schema->fields[i].name) == member->key_length &&
            strncasecmp(schema->fields[i].name, member->key, member->key_length) == 0)
            return false;
    return true;
}

tarn_status tarn_json_convert_members(tarn_json_converter *c, const tarn_text_field *parent,
                                      const tarn_json *object, const bool *wanted, size_t rows,
                                      tarn_column *columns) {
    if (c->cells->options->for_function) return convert_last_members(c, parent, object, columns);
    size_t place = 0, filled = 0;
    TARN_JSON_EACH(member, object) {
        if (!find_child(parent, member, &place)) {
            c->contradicted |= !parent->closed;
            if (parent->closed && is_unlisted(c, member, wanted != NULL))
                note_problem(c, TARN_CELL_UNLISTED_KEY, parent, member->key, member->key_length);
            continue;
        }
        size_t index = place++;
        if (wanted && !wanted[index]) continue;
        if (columns[index].rows > rows) {
            note_problem(c, TARN_CELL_REPEATED_KEY, parent->children.items[index], member->key,
                         member->key_length);
            continue;
        }
        const tarn_text_field *field = parent->children.items[index];
        if (!append_quickly(c, &field->format, member, &columns[index]))
            TRY(tarn_json_convert(c, field, member, &columns[index]));
        filled++;
    }
    for (size_t i = 0; filled < parent->children.count && i < parent->children.count; i++)
        if (columns[i].rows == rows && (!wanted || wanted[i]))
            TRY(tarn_column_append_nulls(&columns[i], 1, c->err));
    return TARN_OK;
}
