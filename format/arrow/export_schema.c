/* The consumer frees a schema at a time of its own, so this memory is the C library's, not a budget's. */
#include <stdio.h>
#include <stdlib.h>

#include "arrow/export.h"

typedef struct {
    char format[24];
    char metadata[48];
    struct ArrowSchema *children, **child_pointers;
    char name[];
} schema_memory;

static void release_schema(struct ArrowSchema *schema) {
    schema_memory *memory = schema->private_data;
    for (int64_t i = 0; i < schema->n_children; i++) tarn_arrow_schema_done(schema->children[i]);
    free(memory->children);
    free(memory->child_pointers);
    free(memory);
    schema->release = NULL;
}

static const char *format_of(const tarn_type *type) {
    static const char *const formats[] = {
        [TARN_NULL] = "n",         [TARN_BOOLEAN] = "b",    [TARN_TINYINT] = "c",    [TARN_SMALLINT] = "s",
        [TARN_INT] = "i",          [TARN_BIGINT] = "l",     [TARN_FLOAT] = "f",      [TARN_DOUBLE] = "g",
        [TARN_STRING] = "u",       [TARN_BINARY] = "z",     [TARN_DATE] = "tdD",     [TARN_TIME] = "ttn",
        [TARN_YEAR_MONTH] = "tiM", [TARN_DAY_TIME] = "tDu", [TARN_INTERVAL] = "tin", [TARN_ARRAY] = "+l",
        [TARN_MAP] = "+m",         [TARN_STRUCT] = "+s",
    };
    if (type->id == TARN_TIMESTAMP) return type->nanos ? "tsn:UTC" : "tsu:UTC";
    if (type->id == TARN_TIMESTAMP_NTZ) return type->nanos ? "tsn:" : "tsu:";
    return formats[type->id];
}

static char *put_sized(char *at, const char *text) {
    int32_t length = (int32_t)strlen(text);
    memcpy(at, &length, sizeof length);
    return mempcpy(at + sizeof length, text, (size_t)length);
}

/* Leaves the children zeroed. Even after a failure, `*out` is fit to release. */
static tarn_status make_node(const char *name, const char *format, size_t children, struct ArrowSchema *out,
                             tarn_error *err) {
    size_t name_size = strlen(name) + 1;
    schema_memory *memory;
    TRY_ALLOC(memory = calloc(1, sizeof *memory + name_size), err);
    snprintf(memory->format, sizeof memory->format, "%s", format);
    *out = (struct ArrowSchema){memory->format, memcpy(memory->name, name, name_size),
                                .release = release_schema, .private_data = memory};
    if (!children) return TARN_OK;
    TRY_ALLOC(memory->children = calloc(children, sizeof *memory->children), err);
    TRY_ALLOC(memory->child_pointers = calloc(children, sizeof *memory->child_pointers), err);
    for (size_t i = 0; i < children; i++) memory->child_pointers[i] = &memory->children[i];
    out->children = memory->child_pointers;
    out->n_children = (int64_t)children;
    return TARN_OK;
}

static tarn_status export_field(const tarn_field *field, const char *name, struct ArrowSchema *out,
                                tarn_error *err) {
    const tarn_type *type = field->type;
    char text[16];
    snprintf(text, sizeof text, "d:%d,%d", type->precision, type->scale);
    TRY(make_node(name, type->id == TARN_DECIMAL ? text : format_of(type),
                  type->id == TARN_MAP ? 1 : type->field_count, out, err));
    out->flags = field->not_null && type->id != TARN_NULL ? 0 : ARROW_FLAG_NULLABLE;
    if (field->has_id) {
        char *metadata = ((schema_memory *)out->private_data)->metadata;
        snprintf(text, sizeof text, "%" PRId32, field->id);
        put_sized(put_sized(mempcpy(metadata, &(int32_t){1}, sizeof(int32_t)), TARN_ARROW_FIELD_ID), text);
        out->metadata = metadata;
    }
    if (type->id == TARN_ARRAY) return export_field(&type->fields[0], "element", out->children[0], err);
    if (type->id == TARN_MAP) {
        struct ArrowSchema *entries = out->children[0];
        TRY(make_node("entries", "+s", 2, entries, err));
        TRY(export_field(&type->fields[0], "key", entries->children[0], err));
        entries->children[0]->flags = 0;
        return export_field(&type->fields[1], "value", entries->children[1], err);
    }
    for (size_t i = 0; i < type->field_count; i++)
        TRY(export_field(&type->fields[i], type->fields[i].name, out->children[i], err));
    return TARN_OK;
}

tarn_status tarn_arrow_export_schema(const tarn_type *schema, struct ArrowSchema *out, tarn_error *err) {
    SCOPED(tarn_arrow_schema_done) struct ArrowSchema made = {0};
    TRY(export_field(&(tarn_field){.type = schema, .not_null = true}, "", &made, err));
    *out = made;
    made.release = NULL;
    return TARN_OK;
}
