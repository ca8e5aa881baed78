#include "text/field.h"

#include <stdlib.h>

static tarn_status attach(tarn_arena *arena, tarn_text_field *parent, tarn_text_field *child,
                          const char *name, size_t length, tarn_error *err) {
    TRY_ALLOC(child->name = tarn_arena_text(arena, name, length), err);
    child->name_length = length;
    TRY_ALLOC(tarn_name_map_put(&parent->places, arena, child->name, length, parent->children.count), err);
    PUSH(parent->children, arena, err, child);
    return TARN_OK;
}

tarn_status tarn_text_field_new(tarn_arena *arena, const tarn_type *given, bool closed, bool exact,
                                tarn_text_field **out, tarn_error *err) {
    tarn_text_field *field;
    NEW(field, 1, arena, err);
    *field = (tarn_text_field){.name = "", .given = given, .closed = closed, .places.ignore_case = !exact};
    for (size_t i = given && given->id == TARN_MAP; given && i < given->field_count; i++) {
        const char *name = given->id == TARN_STRUCT ? given->fields[i].name : "";
        tarn_text_field *child;
        TRY(tarn_text_field_new(arena, given->fields[i].type, closed, exact, &child, err));
        child->first_seen = i;
        TRY(attach(arena, field, child, name, strlen(name), err));
    }
    *out = field;
    return TARN_OK;
}

tarn_status tarn_text_field_child(tarn_arena *arena, tarn_text_field *parent, const tarn_type *known,
                                  const char *name, size_t length, size_t *place, tarn_error *err) {
    const size_t *found = tarn_name_map_find(&parent->places, name, length);
    *place = found ? *found : parent->children.count;
    if (found) return TARN_OK;
    if (*place >= TARN_TEXT_MAX_COLUMNS)
        return tarn_fail(err, TARN_INVALID, "TOO_MANY_COLUMNS", "the input has more than %d columns",
                         TARN_TEXT_MAX_COLUMNS);
    const tarn_type *given = NULL;
    if (known) {
        TRY_ALLOC(name = tarn_arena_text(arena, name, length), err);
        int index = tarn_type_find_field(known, name);
        if (index >= 0) {
            name = known->fields[index].name;
            length = strlen(name);
            given = known->fields[index].type;
        }
    }
    tarn_text_field *child;
    TRY(tarn_text_field_new(arena, given, false, !parent->places.ignore_case, &child, err));
    child->first_seen = UINT64_MAX;
    return attach(arena, parent, child, name, length, err);
}

tarn_status tarn_text_field_merge(tarn_arena *arena, tarn_text_field *into, const tarn_text_field *from,
                                  tarn_error *err) {
    if (from->first_seen < into->first_seen && from->name_length == into->name_length) {
        memcpy((char *)into->name, from->name, from->name_length); /* the first spelling counts */
    }
    into->first_seen = MIN(into->first_seen, from->first_seen);
    into->given = from->given;
    into->closed = from->closed;
    into->has_object |= from->has_object;
    into->has_array |= from->has_array;
    into->has_too_many_keys |= from->has_too_many_keys;
    tarn_evidence_merge(&into->evidence, &from->evidence);
    for (size_t i = 0; i < from->children.count && !into->has_too_many_keys; i++) {
        const tarn_text_field *child = from->children.items[i];
        size_t place;
        TRY(tarn_text_field_child(arena, into, NULL, child->name, child->name_length, &place, err));
        TRY(tarn_text_field_merge(arena, into->children.items[place], child, err));
    }
    return TARN_OK;
}

tarn_status tarn_text_field_copy(tarn_arena *arena, const tarn_text_field *root, tarn_text_field **out,
                                 tarn_error *err) {
    TRY(tarn_text_field_new(arena, NULL, false, !root->places.ignore_case, out, err));
    return tarn_text_field_merge(arena, *out, root, err);
}

/* Given fields first, in their order; then the others by name. */
static int compare_names(const void *left, const void *right) {
    const tarn_text_field *a = *(tarn_text_field *const *)left, *b = *(tarn_text_field *const *)right;
    if (!a->given && !b->given) return strcmp(a->name, b->name);
    return !a->given ? 1 : !b->given ? -1 : (a->first_seen > b->first_seen) - (a->first_seen < b->first_seen);
}

static int compare_appearance(const void *left, const void *right) {
    const tarn_text_field *a = *(tarn_text_field *const *)left, *b = *(tarn_text_field *const *)right;
    return (a->first_seen > b->first_seen) - (a->first_seen < b->first_seen);
}

static tarn_status decide(tarn_arena *arena, tarn_text_field *field, const tarn_column_surroundings *around,
                          tarn_error *err);

static tarn_status decide_struct(tarn_arena *arena, tarn_text_field *field,
                                 const tarn_column_surroundings *around, tarn_error *err) {
    size_t count = field->children.count;
    if (around->options->format == TARN_TEXT_JSON && count && !field->closed) {
        qsort(field->children.items, count, sizeof *field->children.items,
              around->options->detect ? compare_appearance : compare_names);
        for (size_t i = 0; i < count; i++)
            *tarn_name_map_find(&field->places, field->children.items[i]->name,
                                field->children.items[i]->name_length) = i;
    }
    tarn_field *fields;
    NEW(fields, count + 1, arena, err);
    for (size_t i = 0; i < count; i++) {
        tarn_text_field *child = field->children.items[i];
        TRY_IN(decide(arena, child, around, err), err, "column `%s`", child->name);
        fields[i] = (tarn_field){.name = child->name, .type = child->format.type};
    }
    field->format.inferred = !field->given;
    TRY_ALLOC(field->format.type = tarn_type_nested(arena, TARN_STRUCT, fields, count), err);
    return TARN_OK;
}

static tarn_type_id container_of(const tarn_text_field *field) {
    if (field->given) return field->given->id;
    if (field->evidence.seen || field->has_object == field->has_array) return TARN_STRING;
    if (field->has_array) return TARN_ARRAY;
    size_t count = field->children.count;
    return count && count <= TARN_TEXT_MAX_STRUCT_FIELDS && !field->has_too_many_keys ? TARN_STRUCT
                                                                                      : TARN_STRING;
}

static tarn_status decide(tarn_arena *arena, tarn_text_field *field, const tarn_column_surroundings *around,
                          tarn_error *err) {
    tarn_type_id id = container_of(field);
    if (id == TARN_STRUCT) return decide_struct(arena, field, around, err);
    if (id == TARN_ARRAY || id == TARN_MAP) {
        tarn_text_field *child = field->children.items[0];
        TRY(decide(arena, child, around, err));
        field->format.inferred = !field->given;
        field->format.type = id == TARN_ARRAY
                                 ? tarn_type_array(arena, child->format.type)
                                 : tarn_type_map(arena, field->given->fields[0].type, child->format.type);
        TRY_ALLOC(field->format.type, err);
        return TARN_OK;
    }
    tarn_evidence evidence = field->evidence;
    bool only_empty_objects =
        field->has_object && !field->has_array && !field->children.count && !evidence.seen;
    if ((field->has_object || field->has_array) && !only_empty_objects)
        evidence = (tarn_evidence){.seen = true, .ruled_out = TARN_CELL_ANY};
    return tarn_evidence_decide(&evidence, field->given, around, &field->format, err);
}

tarn_status tarn_text_field_decide(tarn_arena *arena, tarn_text_field *root, const tarn_text_options *options,
                                   char separator, tarn_error *err) {
    bool points = false, commas = false;
    for (size_t i = 0; i < root->children.count; i++) {
        char mark = tarn_evidence_decimal_mark(&root->children.items[i]->evidence);
        points |= mark == '.';
        commas |= mark == ',';
    }
    tarn_column_surroundings around = {options, separator, points == commas ? '\0' : points ? '.' : ','};
    if (root->given && root->given->id != TARN_STRUCT) return decide(arena, root, &around, err);
    return decide_struct(arena, root, &around, err);
}

bool tarn_text_field_agrees(const tarn_text_field *a, const tarn_text_field *b) {
    const tarn_cell_format *x = &a->format, *y = &b->format;
    if (strcmp(a->name, b->name) != 0 || x->type->id != y->type->id) return false;
    if (!tarn_type_is_nested(x->type))
        return tarn_type_equal(x->type, y->type) && x->unknown == y->unknown &&
               x->decimal_mark == y->decimal_mark && x->day_first == y->day_first &&
               x->doubts_point == y->doubts_point && x->doubts_comma == y->doubts_comma &&
               x->doubts_order == y->doubts_order;
    if (a->children.count != b->children.count) return false;
    for (size_t i = 0; i < a->children.count; i++)
        if (!tarn_text_field_agrees(a->children.items[i], b->children.items[i])) return false;
    return true;
}
