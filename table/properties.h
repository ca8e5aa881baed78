/* Lists of named values: a table's configuration, a column's metadata, a file's tags. */
#pragma once

#include "text/json_tree.h"

typedef struct {
    const char *key, *value; /* the value may be NULL */
    bool is_json;            /* the value is JSON text (a number, an array), not a string's contents */
} tarn_property;

typedef TARN_LIST(tarn_property) tarn_properties;

const char *tarn_properties_get(const tarn_properties *properties, const char *key); /* NULL if absent */
bool tarn_properties_flag(const tarn_properties *properties, const char *key, bool otherwise);
int64_t tarn_properties_integer(const tarn_properties *properties, const char *key, int64_t otherwise);

/* These copy the key and the value, and replace any value that the key had. */
MUST_USE tarn_status tarn_properties_set(tarn_properties *properties, tarn_arena *arena, const char *key,
                                         const char *value, tarn_error *err);
MUST_USE tarn_status tarn_properties_set_integer(tarn_properties *properties, tarn_arena *arena,
                                                 const char *key, int64_t value, tarn_error *err);
MUST_USE tarn_status tarn_properties_set_json(tarn_properties *properties, tarn_arena *arena, const char *key,
                                              const char *json, tarn_error *err);
bool tarn_properties_remove(tarn_properties *properties, const char *key); /* whether it was there */

MUST_USE tarn_status tarn_properties_copy(tarn_arena *arena, const tarn_properties *from,
                                          tarn_properties *out, tarn_error *err);

/* From and to a JSON object. `object` may be NULL. */
MUST_USE tarn_status tarn_properties_parse(tarn_arena *arena, const tarn_json *object, tarn_properties *out,
                                           tarn_error *err);
MUST_USE tarn_status tarn_properties_write(const tarn_properties *properties, tarn_buffer *out,
                                           tarn_error *err);
