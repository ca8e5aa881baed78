/* The columns of a text input as a tree, with the evidence about each and what was decided from it. */
#pragma once

#include "text/cell.h"

#define TARN_TEXT_MAX_COLUMNS 20000
#define TARN_TEXT_MAX_STRUCT_FIELDS 2000 /* an inner JSON object with more keys is kept as text */

/* The root is a struct. An array has its element as its one child, and a given map its value. */
typedef struct tarn_text_field {
    const char *name;
    size_t name_length;
    const tarn_type *given; /* NULL if the type is to be inferred */
    bool closed;            /* keys that the given struct lacks are ignored, rather than added */
    bool has_object, has_array, has_too_many_keys;
    uint64_t first_seen; /* orders it among its siblings */
    tarn_evidence evidence;
    tarn_cell_format format;
    TARN_LIST(struct tarn_text_field *) children;
    tarn_name_map places; /* of the children */
} tarn_text_field;

/* A tree with all the fields of `given`, which may be NULL. Names match in any letter case unless `exact`. */
MUST_USE tarn_status tarn_text_field_new(tarn_arena *arena, const tarn_type *given, bool closed, bool exact,
                                         tarn_text_field **out, tarn_error *err);

/* Finds a child, or adds it with the spelling and type of its namesake in the struct `known`, which may be
 * NULL. */
MUST_USE tarn_status tarn_text_field_child(tarn_arena *arena, tarn_text_field *parent, const tarn_type *known,
                                           const char *name, size_t length, size_t *place, tarn_error *err);

/* Adds the fields and evidence of `from`. */
MUST_USE tarn_status tarn_text_field_merge(tarn_arena *arena, tarn_text_field *into,
                                           const tarn_text_field *from, tarn_error *err);

MUST_USE tarn_status tarn_text_field_copy(tarn_arena *arena, const tarn_text_field *root,
                                          tarn_text_field **out, tarn_error *err);

/* Puts the children in order and sets every format. `separator` is that of CSV. */
MUST_USE tarn_status tarn_text_field_decide(tarn_arena *arena, tarn_text_field *root,
                                            const tarn_text_options *options, char separator,
                                            tarn_error *err);

/* Whether two decided trees read every input alike. */
bool tarn_text_field_agrees(const tarn_text_field *a, const tarn_text_field *b);
