/* A table's schema as the log holds it: a tree that can be edited, with properties on each field. */
#pragma once

#include "core/type.h"
#include "properties.h"

/* Keys of a field's properties. The values of the last three are SQL expressions. */
#define TARN_COLUMN_COMMENT "comment"
#define TARN_COLUMN_CHAR_TYPE "__CHAR_VARCHAR_TYPE_STRING" /* such as "varchar(10)" */
#define TARN_COLUMN_GENERATED "delta.generationExpression"
#define TARN_COLUMN_DEFAULT "CURRENT_DEFAULT"

/* The root is a struct without a name. An array has one child and a map two, which have no properties. */
typedef struct tarn_schema_node {
    const char *name;
    tarn_type_id id;
    const tarn_type *flat; /* NULL for a nested type */
    bool not_null;
    tarn_properties properties;
    TARN_LIST(struct tarn_schema_node) children;
} tarn_schema_node;

/* Copies the names. Fails, naming the field, on a type that Delta lacks. */
MUST_USE tarn_status tarn_schema_from_field(tarn_arena *arena, const tarn_field *field, tarn_schema_node *out,
                                            tarn_error *err);
MUST_USE tarn_status tarn_schema_copy(tarn_arena *arena, const tarn_schema_node *from, tarn_schema_node *out,
                                      tarn_error *err);

/* The child of that name, in any letter case; NULL if there is none. */
tarn_schema_node *tarn_schema_child(const tarn_schema_node *parent, const char *name);

/* Adds the fields of `type` that `node` lacks, at any depth, as nullable. Other differences are left
 * alone. */
MUST_USE tarn_status tarn_schema_merge(tarn_arena *arena, tarn_schema_node *node, const tarn_type *type,
                                       bool *changed, tarn_error *err);

/* Whether Delta's type widening allows this change. */
bool tarn_schema_can_widen(const tarn_type *from, const tarn_type *to);

/* Changes a struct field's flat type, and records the change for readers. */
MUST_USE tarn_status tarn_schema_widen(tarn_arena *arena, tarn_schema_node *field, const tarn_type *to,
                                       tarn_error *err);

/* Whether `test` holds for the node or any below it. */
bool tarn_schema_any(const tarn_schema_node *node, bool (*test)(const tarn_schema_node *node));

/* From and to the JSON of `schemaString` (§Schema Serialization Format). */
MUST_USE tarn_status tarn_schema_parse(tarn_arena *arena, const tarn_json *json, tarn_schema_node *out,
                                       tarn_error *err);
MUST_USE tarn_status tarn_schema_write(const tarn_schema_node *node, tarn_buffer *out, tarn_error *err);
