#include "properties.h"

#include <stdio.h>
#include <strings.h>

#include "core/value_text.h"
#include "json_format.h"

static tarn_property *find(const tarn_properties *properties, const char *key) {
    for (size_t i = 0; i < properties->count; i++)
        if (strcmp(properties->items[i].key, key) == 0) return &properties->items[i];
    return NULL;
}

const char *tarn_properties_get(const tarn_properties *properties, const char *key) {
    const tarn_property *property = find(properties, key);
    return property ? property->value : NULL;
}

bool tarn_properties_flag(const tarn_properties *properties, const char *key, bool otherwise) {
    const char *value = tarn_properties_get(properties, key);
    return value ? strcasecmp(value, "true") == 0 : otherwise;
}

int64_t tarn_properties_integer(const tarn_properties *properties, const char *key, int64_t otherwise) {
    const char *text = tarn_properties_get(properties, key);
    int64_t value;
    return text && tarn_parse_integer(text, strlen(text), &value) == TARN_PARSED ? value : otherwise;
}

static tarn_status keep(tarn_arena *arena, tarn_property *property, tarn_error *err) {
    TRY_ALLOC(property->key = tarn_arena_strdup(arena, property->key), err);
    if (property->value) TRY_ALLOC(property->value = tarn_arena_strdup(arena, property->value), err);
    return TARN_OK;
}

static tarn_status put(tarn_properties *properties, tarn_arena *arena, tarn_property property,
                       tarn_error *err) {
    TRY(keep(arena, &property, err));
    tarn_property *old = find(properties, property.key);
    if (old)
        *old = property;
    else
        PUSH(*properties, arena, err, property);
    return TARN_OK;
}

tarn_status tarn_properties_set(tarn_properties *properties, tarn_arena *arena, const char *key,
                                const char *value, tarn_error *err) {
    return put(properties, arena, (tarn_property){key, value, false}, err);
}

tarn_status tarn_properties_set_integer(tarn_properties *properties, tarn_arena *arena, const char *key,
                                        int64_t value, tarn_error *err) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, value);
    return tarn_properties_set(properties, arena, key, digits, err);
}

tarn_status tarn_properties_set_json(tarn_properties *properties, tarn_arena *arena, const char *key,
                                     const char *json, tarn_error *err) {
    return put(properties, arena, (tarn_property){key, json, true}, err);
}

bool tarn_properties_remove(tarn_properties *properties, const char *key) {
    tarn_property *property = find(properties, key);
    if (!property) return false;
    tarn_property *last = &properties->items[--properties->count];
    memmove(property, property + 1, (size_t)(last - property) * sizeof *property);
    return true;
}

tarn_status tarn_properties_copy(tarn_arena *arena, const tarn_properties *from, tarn_properties *out,
                                 tarn_error *err) {
    tarn_properties copy = {.count = from->count, .capacity = from->count};
    if (copy.count)
        TRY_ALLOC(copy.items = tarn_arena_copy(arena, from->items, copy.count, sizeof *copy.items), err);
    for (size_t i = 0; i < copy.count; i++) TRY(keep(arena, &copy.items[i], err));
    *out = copy;
    return TARN_OK;
}

tarn_status tarn_properties_parse(tarn_arena *arena, const tarn_json *object, tarn_properties *out,
                                  tarn_error *err) {
    *out = (tarn_properties){0};
    if (!tarn_json_is(object, TARN_JSON_OBJECT)) return TARN_OK;
    TARN_JSON_EACH(member, object) {
        tarn_property property = {0};
        TRY_ALLOC(property.key = tarn_arena_text(arena, member->key, member->key_length), err);
        if (member->kind != TARN_JSON_NULL) {
            TRY_ALLOC(property.value = tarn_arena_text(arena, member->text, member->length), err);
            property.is_json = member->kind != TARN_JSON_STRING;
        }
        PUSH(*out, arena, err, property);
    }
    return TARN_OK;
}

tarn_status tarn_properties_write(const tarn_properties *properties, tarn_buffer *out, tarn_error *err) {
    TRY(tarn_buffer_append_text(out, "{", err));
    for (size_t i = 0; i < properties->count; i++) {
        const tarn_property *property = &properties->items[i];
        TRY(tarn_json_key(out, property->key, err));
        if (!property->is_json) {
            TRY(tarn_json_format(out, err, "%s", property->value));
            continue;
        }
        /* An action must stay on one line; outside strings, line breaks mean nothing in JSON. */
        size_t start = out->size;
        TRY(tarn_buffer_append_text(out, property->value, err));
        for (uint8_t *at = out->data + start; at < out->data + out->size; at++)
            if (*at == '\n' || *at == '\r') *at = ' ';
    }
    return tarn_json_format(out, err, "}");
}
