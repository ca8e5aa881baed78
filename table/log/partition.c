#include "log/partition.h"

#include <strings.h>

#include "core/value_text.h"
#include "file_name.h"
#include "json_format.h"

static bool is_text(const tarn_type *type) {
    return tarn_type_storage(type) == TARN_VIEWS;
}

/* Writes into `space` unless the value is text. A timestamp is in UTC: for folders as Spark shows it, and for
 * the log in ISO 8601 with its zone. */
static const char *value_text(const tarn_type *type, const tarn_value *value, bool for_log, char *space,
                              size_t *length) {
    *length = 0;
    if (value->is_null || (is_text(type) && !value->text.length)) return NULL;
    if (is_text(type)) {
        *length = value->text.length;
        return tarn_string_data(&value->text);
    }
    tarn_text_style style = for_log && type->id == TARN_TIMESTAMP ? TARN_TEXT_EXCHANGE : TARN_TEXT_CAST;
    *length = tarn_value_format(type, value, style, NULL, space);
    return space;
}

tarn_status tarn_partition_write(const tarn_metadata *metadata, const tarn_value *values, tarn_buffer *json,
                                 tarn_buffer *folders, tarn_error *err) {
    TRY(tarn_json_format(json, err, "{"));
    for (size_t i = 0; i < metadata->partition_columns.count; i++) {
        uint32_t column = metadata->partition_columns.items[i];
        const tarn_field *field = &metadata->physical->fields[column];
        char space[TARN_VALUE_TEXT_BYTES];
        size_t length;
        const char *text = value_text(field->type, &values[i], true, space, &length);
        if (text && !tarn_utf8_is_valid(text, length))
            return tarn_fail(
                err, TARN_INVALID, "INVALID_PARTITION_VALUE",
                "a value of the partition column `%s` is not UTF-8 text, so the log cannot hold it",
                metadata->schema->fields[column].name);
        TRY(tarn_json_key(json, field->name, err));
        TRY(tarn_json_format(json, err, "%.*s", (int)length, text));
        if (!folders) continue;
        if (!text && field->not_null)
            return tarn_fail(err, TARN_INVALID, "DELTA_NOT_NULL_CONSTRAINT_VIOLATED",
                             "the partition column `%s` is NOT NULL, and an empty partition value is null",
                             metadata->schema->fields[column].name);
        text = value_text(field->type, &values[i], false, space, &length);
        TRY(tarn_partition_folder_write(field->name, text, length, folders, err));
    }
    if (folders) TRY(tarn_buffer_printf(folders, err, "%s", ""));
    return tarn_json_format(json, err, "}");
}

tarn_status tarn_partition_builder_init(tarn_partition_builder *builder, const tarn_metadata *metadata,
                                        const tarn_time_zone *zone, tarn_budget *budget, tarn_rows *rows,
                                        tarn_error *err) {
    *builder = (tarn_partition_builder){.metadata = metadata,
                                        .rows = rows,
                                        .arena.budget = budget,
                                        .zones = {.session = zone, .arena.budget = budget},
                                        .key.budget = budget};
    size_t count = metadata->partition_columns.count;
    const tarn_type **types;
    NEW(types, count, &builder->arena, err);
    NEW(builder->values, count, &builder->arena, err);
    for (size_t i = 0; i < count; i++)
        types[i] = metadata->schema->fields[metadata->partition_columns.items[i]].type;
    TRY(tarn_rows_init(rows, types, count, budget, err));
    return tarn_json_parser_new(budget, &builder->parser, err);
}

void tarn_partition_builder_done(tarn_partition_builder *builder) {
    tarn_json_parser_freep(&builder->parser);
    tarn_buffer_done(&builder->key);
    tarn_zones_done(&builder->zones);
    tarn_arena_done(&builder->arena);
}

static const tarn_json *find_value(const tarn_json *object, const char *name) {
    const tarn_json *similar = NULL;
    TARN_JSON_EACH(member, object) {
        if (tarn_json_key_is(member, name)) return member;
        if (member->key_length == strlen(name) && strncasecmp(member->key, name, member->key_length) == 0)
            similar = member;
    }
    return similar;
}

static tarn_status parse_value(tarn_partition_builder *builder, const tarn_json *object, size_t place,
                               tarn_error *err) {
    const tarn_metadata *metadata = builder->metadata;
    uint32_t column = metadata->partition_columns.items[place];
    const tarn_field *field = &metadata->physical->fields[column];
    const tarn_json *json = find_value(object, field->name);
    tarn_value *value = &builder->values[place];
    *value = (tarn_value){.is_null = true};
    if (!json || json->kind == TARN_JSON_NULL || !json->length || field->type->id == TARN_NULL)
        return TARN_OK;
    tarn_parse_result result =
        tarn_value_parse(field->type, json->text, json->length, &builder->zones, value);
    if (result == TARN_PARSED) return TARN_OK;
    if (result == TARN_PARSE_NO_MEMORY) return tarn_fail_memory(err);
    *value = (tarn_value){.is_null = true};
    if (tarn_json_text_is(json, "__HIVE_DEFAULT_PARTITION__")) return TARN_OK;
    return tarn_fail(err, TARN_CORRUPT, "CORRUPT_LOG", "the value '%.*s' of partition column `%s` is no %s",
                     (int)MIN(json->length, 200), json->text, metadata->schema->fields[column].name,
                     tarn_type_name(field->type).text);
}

tarn_status tarn_partition_builder_row(tarn_partition_builder *builder, const char *json, uint32_t *out,
                                       tarn_error *err) {
    tarn_rows *rows = builder->rows;
    const tarn_json *object;
    TRY(tarn_json_parse(builder->parser, json, strlen(json), &object, err));
    for (size_t i = 0; i < rows->column_count; i++) TRY(parse_value(builder, object, i, err));
    builder->key.size = 0;
    TRY(tarn_partition_write(builder->metadata, builder->values, &builder->key, NULL, err));
    const char *key;
    size_t *row;
    TRY_ALLOC(key = tarn_arena_text(&builder->arena, (const char *)builder->key.data, builder->key.size),
              err);
    TRY_ALLOC(row = tarn_name_map_put(&builder->known, &builder->arena, key, builder->key.size, rows->rows),
              err);
    *out = (uint32_t)*row;
    if (*row < rows->rows) return TARN_OK;
    for (size_t i = 0; i < rows->column_count; i++)
        TRY(tarn_column_append_value(&rows->columns[i], &builder->values[i], err));
    rows->rows++;
    return TARN_OK;
}
