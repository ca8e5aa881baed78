#include "metadata.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>
#include <xxhash.h>

#include "core/env.h"
#include "core/random.h"
#include "json_format.h"

#define DEFAULT_TARGET_FILE_BYTES ((uint64_t)256 << 20)
#define MILLIS_PER_DAY INT64_C(86400000)

tarn_status tarn_metadata_new(tarn_arena *arena, const tarn_type *schema, tarn_metadata **out,
                              tarn_error *err) {
    tarn_metadata *metadata;
    tarn_uuid id;
    NEW(metadata, 1, arena, err);
    TRY(tarn_uuid_new(&id, err));
    TRY_ALLOC(metadata->id = tarn_arena_strdup(arena, id.text), err);
    metadata->created_millis = tarn_wall_micros() / 1000;
    TRY(tarn_schema_from_field(arena, &(tarn_field){.type = schema}, &metadata->root, err));
    *out = metadata;
    return tarn_metadata_resolve(arena, metadata, err);
}

tarn_status tarn_metadata_copy(tarn_arena *arena, const tarn_metadata *from, tarn_metadata **out,
                               tarn_error *err) {
    tarn_metadata *copy;
    NEW(copy, 1, arena, err);
    TRY_ALLOC(copy->id = tarn_arena_strdup(arena, from->id), err);
    if (from->name) TRY_ALLOC(copy->name = tarn_arena_strdup(arena, from->name), err);
    if (from->description) TRY_ALLOC(copy->description = tarn_arena_strdup(arena, from->description), err);
    copy->created_millis = from->created_millis;
    TRY(tarn_schema_copy(arena, &from->root, &copy->root, err));
    TRY(tarn_properties_copy(arena, &from->properties, &copy->properties, err));
    for (size_t i = 0; i < from->partition_names.count; i++) {
        const char *name;
        TRY_ALLOC(name = tarn_arena_strdup(arena, from->partition_names.items[i]), err);
        PUSH(copy->partition_names, arena, err, name);
    }
    *out = copy;
    return tarn_metadata_resolve(arena, copy, err);
}

static tarn_status field_of(tarn_arena *arena, const tarn_schema_node *node, bool physical, tarn_field *out,
                            tarn_error *err) {
    *out = (tarn_field){.name = node->name, .type = node->flat, .not_null = node->not_null};
    const char *physical_name = physical ? tarn_properties_get(&node->properties, TARN_PHYSICAL_NAME) : NULL;
    if (physical_name) {
        int64_t id = tarn_properties_integer(&node->properties, TARN_MAPPING_FIELD_ID, -1);
        out->name = physical_name;
        out->has_id = id >= 0 && id <= INT32_MAX;
        out->id = (int32_t)id;
    }
    if (node->flat) return TARN_OK;
    tarn_field *fields;
    NEW(fields, node->children.count, arena, err);
    for (size_t i = 0; i < node->children.count; i++)
        TRY(field_of(arena, &node->children.items[i], physical, &fields[i], err));
    if (node->id == TARN_MAP) fields[0].not_null = true;
    TRY_ALLOC(out->type = tarn_type_nested(arena, node->id, fields, node->children.count), err);
    return TARN_OK;
}

int tarn_metadata_partition_place(const tarn_metadata *metadata, uint32_t column) {
    for (size_t i = 0; i < metadata->partition_columns.count; i++)
        if (metadata->partition_columns.items[i] == column) return (int)i;
    return -1;
}

bool tarn_metadata_same_partitioning(const tarn_metadata *a, const tarn_metadata *b) {
    bool same = a->partition_columns.count == b->partition_columns.count;
    for (size_t i = 0; same && i < a->partition_columns.count; i++)
        same = strcmp(a->physical->fields[a->partition_columns.items[i]].name,
                      b->physical->fields[b->partition_columns.items[i]].name) == 0;
    return same;
}

static tarn_status resolve_columns(tarn_arena *arena, tarn_metadata *m, tarn_error *err) {
    tarn_field logical, physical;
    TRY(field_of(arena, &m->root, false, &logical, err));
    TRY(field_of(arena, &m->root, m->mapping != TARN_MAPPING_NONE, &physical, err));
    m->schema = logical.type;
    m->physical = physical.type;
    m->partition_columns = m->file_columns = (tarn_indexes){0};
    for (size_t i = 0; i < m->partition_names.count; i++) {
        const char *name = m->partition_names.items[i];
        int column = tarn_type_find_field(m->schema, name);
        if (column < 0)
            return tarn_fail(err, TARN_INVALID, "DELTA_PARTITION_COLUMN_NOT_FOUND",
                             "the partition column `%s` is not a column of the table", name);
        if (tarn_metadata_partition_place(m, (uint32_t)column) >= 0)
            return tarn_fail(err, TARN_INVALID, "COLUMN_ALREADY_EXISTS", "`%s` is a partition column twice",
                             name);
        if (tarn_type_is_nested(m->schema->fields[column].type))
            return tarn_fail(err, TARN_INVALID, "INVALID_PARTITION_COLUMN_DATA_TYPE",
                             "`%s` cannot be a partition column: its type is %s", name,
                             tarn_type_name(m->schema->fields[column].type).text);
        PUSH(m->partition_columns, arena, err, (uint32_t)column);
    }
    tarn_field *stored;
    NEW(stored, m->schema->field_count, arena, err);
    for (uint32_t i = 0; i < m->schema->field_count; i++) {
        if (tarn_metadata_partition_place(m, i) >= 0 || m->schema->fields[i].type->id == TARN_NULL) continue;
        stored[m->file_columns.count] = m->physical->fields[i];
        PUSH(m->file_columns, arena, err, i);
    }
    TRY_ALLOC(m->file_schema = tarn_type_nested(arena, TARN_STRUCT, stored, m->file_columns.count), err);
    return TARN_OK;
}

tarn_status tarn_names_parse(tarn_arena *arena, const char *text, tarn_names *out, tarn_error *err) {
    *out = (tarn_names){0};
    char *to = NULL;
    if (text) TRY_ALLOC(to = tarn_arena_bytes(arena, strlen(text) + 1), err);
    while (text && *(text += strspn(text, " ,"))) {
        PUSH(*out, arena, err, to);
        char *end = to;
        for (bool quoted = false; *text && (quoted || *text != ','); text++) {
            if (*text == '`' && !(quoted && text[1] == '`')) {
                quoted = !quoted;
                continue;
            }
            text += *text == '`';
            *to++ = *text;
            if (quoted || *text != ' ') end = to;
        }
        *end = '\0';
        to = end + 1;
    }
    return TARN_OK;
}

static tarn_status set_names(tarn_arena *arena, tarn_metadata *m, const char *key, const tarn_names *names,
                             tarn_error *err) {
    tarn_properties_remove(&m->properties, key);
    if (!names || !names->count) return TARN_OK;
    SCOPED(tarn_buffer_done) tarn_buffer text = {.budget = arena->budget};
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i], *quote = strpbrk(name, " ,`") ? "`" : "";
        TRY(tarn_buffer_printf(&text, err, "%s%s", i ? "," : "", quote));
        for (; *name; name++)
            TRY(tarn_buffer_append(&text, *name == '`' ? "``" : name, 1 + (*name == '`'), err));
        TRY(tarn_buffer_printf(&text, err, "%s", quote));
    }
    return tarn_properties_set(&m->properties, arena, key, (const char *)text.data, err);
}

/* Leaves `out` empty unless every name is a flat column. */
static tarn_status find_layout_columns(tarn_arena *arena, const tarn_metadata *m, const char *key,
                                       tarn_indexes *out, tarn_error *err) {
    tarn_names names;
    TRY(tarn_names_parse(arena, tarn_properties_get(&m->properties, key), &names, err));
    for (size_t i = 0; i < names.count; i++) {
        int column = tarn_type_find_field(m->schema, names.items[i]);
        if (column < 0 || tarn_type_is_nested(m->schema->fields[column].type)) {
            out->count = 0;
            break;
        }
        PUSH(*out, arena, err, (uint32_t)column);
    }
    return TARN_OK;
}

static uint64_t fingerprint(const tarn_metadata *m, const tarn_indexes *columns, uint64_t hash) {
    for (size_t i = 0; i < columns->count; i++) {
        const tarn_field *field = &m->physical->fields[columns->items[i]];
        tarn_type_label type = tarn_type_name(field->type);
        hash = XXH3_64bits_withSeed(field->name, strlen(field->name), hash);
        hash = XXH3_64bits_withSeed(type.text, strlen(type.text), hash);
    }
    return hash ? hash : 1;
}

uint64_t tarn_metadata_order_fingerprint(const tarn_metadata *metadata, const tarn_indexes *columns,
                                         bool z_order) {
    return fingerprint(metadata, columns, z_order);
}

static tarn_status resolve_bucketing(tarn_arena *arena, tarn_metadata *m, tarn_error *err) {
    tarn_bucketing *b = &m->bucketing;
    *b = (tarn_bucketing){0};
    int64_t count = tarn_properties_integer(&m->properties, TARN_BUCKET_COUNT, 0);
    if (count > 0 && count <= TARN_MAX_BUCKETS)
        TRY(find_layout_columns(arena, m, TARN_BUCKET_COLUMNS, &b->columns, err));
    if (b->columns.count) {
        b->count = (uint32_t)count;
        b->fingerprint = fingerprint(m, &b->columns, b->count);
    }
    TRY(find_layout_columns(arena, m, TARN_SORT_COLUMNS, &b->sort_columns, err));
    if (b->sort_columns.count)
        b->sort_fingerprint = tarn_metadata_order_fingerprint(m, &b->sort_columns, false);
    return TARN_OK;
}

/* An invariant is JSON inside a string: {"expression":{"expression":"x > 3"}} (§Column Invariants). */
static tarn_status add_invariants(tarn_arena *arena, const tarn_schema_node *node, tarn_metadata *m,
                                  tarn_error *err) {
    for (size_t i = 0; i < node->children.count; i++)
        TRY(add_invariants(arena, &node->children.items[i], m, err));
    const char *text = tarn_properties_get(&node->properties, "delta.invariants");
    if (!text) return TARN_OK;
    SCOPED(tarn_json_parser_freep) tarn_json_parser *parser = NULL;
    const tarn_json *json;
    tarn_constraint invariant = {0};
    TRY(tarn_json_parser_new(arena->budget, &parser, err));
    TRY_IN(tarn_json_parse(parser, text, strlen(text), &json, err), err, "the invariant of `%s`", node->name);
    TRY(tarn_json_member_text(arena, tarn_json_get(json, "expression"), "expression", true, &invariant.sql,
                              err));
    PUSH(m->constraints, arena, err, invariant);
    return TARN_OK;
}

static tarn_status resolve_constraints(tarn_arena *arena, tarn_metadata *m, tarn_error *err) {
    memset(&m->constraints, 0, sizeof m->constraints);
    size_t prefix = strlen(TARN_CONSTRAINT_PREFIX);
    for (size_t i = 0; i < m->properties.count; i++) {
        const tarn_property *property = &m->properties.items[i];
        if (property->value && strncasecmp(property->key, TARN_CONSTRAINT_PREFIX, prefix) == 0)
            PUSH(m->constraints, arena, err, (tarn_constraint){property->key + prefix, property->value});
    }
    return add_invariants(arena, &m->root, m, err);
}

/* "134217728" or "128mb"; 0 if it is neither. */
static uint64_t parse_size(const char *text) {
    static const char units[] = "kmgt";
    char *end;
    uint64_t size = strtoull(text, &end, 10);
    const char *unit = *end ? strchr(units, tolower((unsigned char)*end)) : NULL;
    int shift = unit ? 10 * (int)(unit - units + 1) : 0;
    end += unit != NULL;
    end += *end == 'b' || *end == 'B';
    return *end || size > (uint64_t)INT64_MAX >> shift ? 0 : size << shift;
}

tarn_status tarn_metadata_resolve(tarn_arena *arena, tarn_metadata *m, tarn_error *err) {
    const tarn_properties *properties = &m->properties;
    const char *mode = tarn_properties_get(properties, TARN_COLUMN_MAPPING_MODE);
    m->mapping = !mode || strcasecmp(mode, "none") == 0 ? TARN_MAPPING_NONE
                 : strcasecmp(mode, "id") == 0          ? TARN_MAPPING_ID
                                                        : TARN_MAPPING_NAME;
    if (m->mapping == TARN_MAPPING_NAME && strcasecmp(mode, "name") != 0)
        return tarn_fail(err, TARN_UNSUPPORTED, "DELTA_MODE_NOT_SUPPORTED",
                         "the column mapping mode '%s' is not one of none, name and id", mode);
    m->append_only = tarn_properties_flag(properties, "delta.appendOnly", false);
    m->change_feed = tarn_properties_flag(properties, "delta.enableChangeDataFeed", false);
    m->deletion_vectors = tarn_properties_flag(properties, "delta.enableDeletionVectors", false);
    const char *compact = tarn_properties_get(properties, "delta.autoOptimize.autoCompact");
    m->auto_compact = compact && strcasecmp(compact, "false") != 0;
    const char *target = tarn_properties_get(properties, "delta.targetFileSize");
    m->target_file_bytes = target && parse_size(target) ? parse_size(target) : DEFAULT_TARGET_FILE_BYTES;
    TRY(resolve_columns(arena, m, err));
    TRY(resolve_bucketing(arena, m, err));
    return resolve_constraints(arena, m, err);
}

tarn_status tarn_metadata_set_bucketing(tarn_arena *arena, tarn_metadata *metadata, const tarn_names *columns,
                                        int64_t count, const tarn_names *sort_columns, tarn_error *err) {
    tarn_properties_remove(&metadata->properties, TARN_BUCKET_COUNT);
    TRY(set_names(arena, metadata, TARN_BUCKET_COLUMNS, columns, err));
    if (count) TRY(tarn_properties_set_integer(&metadata->properties, arena, TARN_BUCKET_COUNT, count, err));
    return set_names(arena, metadata, TARN_SORT_COLUMNS, sort_columns, err);
}

static tarn_status names_of(tarn_arena *arena, const tarn_metadata *m, const tarn_indexes *columns,
                            tarn_names *out, tarn_error *err) {
    *out = (tarn_names){0};
    for (size_t i = 0; i < columns->count; i++)
        PUSH(*out, arena, err, m->root.children.items[columns->items[i]].name);
    return TARN_OK;
}

tarn_status tarn_metadata_rename_column(tarn_arena *arena, tarn_metadata *m, uint32_t column,
                                        const char *name, tarn_error *err) {
    tarn_names bucket_names, sort_names;
    TRY_ALLOC(m->root.children.items[column].name = tarn_arena_strdup(arena, name), err);
    TRY(names_of(arena, m, &m->partition_columns, &m->partition_names, err));
    TRY(names_of(arena, m, &m->bucketing.columns, &bucket_names, err));
    TRY(names_of(arena, m, &m->bucketing.sort_columns, &sort_names, err));
    return tarn_metadata_set_bucketing(arena, m, &bucket_names, m->bucketing.count, &sort_names, err);
}

/* Such as "interval 1 week 12 hours". Months and years have no fixed length, and Delta refuses them. */
static bool parse_duration(const char *text, int64_t *millis) {
    static const struct {
        const char *name;
        int64_t millis;
    } units[] = {{"week", 7 * MILLIS_PER_DAY},
                 {"day", MILLIS_PER_DAY},
                 {"hour", 3600000},
                 {"minute", 60000},
                 {"second", 1000},
                 {"millisecond", 1},
                 {"microsecond", 0}};
    text += strspn(text, " ");
    if (strncasecmp(text, "interval", 8) == 0) text += 8;
    *millis = 0;
    do {
        char *end;
        int64_t amount = strtoll(text, &end, 10);
        if (end == text || amount < 0) return false;
        text = end + strspn(end, " ");
        size_t unit = 0;
        while (unit < COUNT_OF(units) && strncasecmp(text, units[unit].name, strlen(units[unit].name)) != 0)
            unit++;
        if (unit == COUNT_OF(units) || __builtin_mul_overflow(amount, units[unit].millis, &amount) ||
            __builtin_add_overflow(*millis, amount, millis))
            return false;
        text += strlen(units[unit].name);
        text += strspn(text, "sS ");
    } while (*text);
    return true;
}

static tarn_status retention(const tarn_metadata *m, const char *key, int64_t default_days, int64_t *millis,
                             tarn_error *err) {
    const char *text = tarn_properties_get(&m->properties, key);
    *millis = default_days * MILLIS_PER_DAY;
    if (!text || parse_duration(text, millis)) return TARN_OK;
    return tarn_fail(err, TARN_INVALID, "DELTA_INVALID_PROPERTY_VALUE",
                     "%s is '%s', but must be a duration such as 'interval 7 days'", key, text);
}

tarn_status tarn_metadata_file_retention(const tarn_metadata *metadata, int64_t *millis, tarn_error *err) {
    return retention(metadata, "delta.deletedFileRetentionDuration", 7, millis, err);
}

tarn_status tarn_metadata_log_retention(const tarn_metadata *metadata, int64_t *millis, tarn_error *err) {
    return retention(metadata, "delta.logRetentionDuration", 30, millis, err);
}
