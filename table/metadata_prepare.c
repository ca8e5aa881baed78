/* The checks on new metadata, and the assignment of column mappings. */
#include <stdio.h>
#include <strings.h>

#include "core/name_map.h"
#include "core/random.h"
#include "core/value_text.h"
#include "metadata.h"

typedef enum { ANY_TEXT, FLAG, POSITIVE, INTEGER } value_kind;

static const struct {
    const char *key;
    value_kind kind;
} known_properties[] = {
    {"delta.appendOnly", FLAG},
    {"delta.autoOptimize.autoCompact", ANY_TEXT},
    {"delta.autoOptimize.optimizeWrite", FLAG},
    {"delta.checkpoint.writeStatsAsJson", FLAG},
    {"delta.checkpoint.writeStatsAsStruct", FLAG},
    {"delta.checkpointInterval", POSITIVE},
    {"delta.checkpointPolicy", ANY_TEXT},
    {"delta.checkpointRetentionDuration", ANY_TEXT},
    {TARN_MAX_MAPPING_ID, INTEGER},
    {TARN_COLUMN_MAPPING_MODE, ANY_TEXT},
    {"delta.dataSkippingNumIndexedCols", INTEGER},
    {"delta.dataSkippingStatsColumns", ANY_TEXT},
    {"delta.deletedFileRetentionDuration", ANY_TEXT},
    {"delta.enableChangeDataFeed", FLAG},
    {"delta.enableDeletionVectors", FLAG},
    {"delta.enableExpiredLogCleanup", FLAG},
    {"delta.enableInCommitTimestamps", FLAG},
    {"delta.enableRowTracking", FLAG},
    {"delta.enableTypeWidening", FLAG},
    {"delta.inCommitTimestampEnablementTimestamp", INTEGER},
    {"delta.inCommitTimestampEnablementVersion", INTEGER},
    {"delta.isolationLevel", ANY_TEXT},
    {"delta.logRetentionDuration", ANY_TEXT},
    {"delta.minReaderVersion", POSITIVE},
    {"delta.minWriterVersion", POSITIVE},
    {"delta.parquet.compression.codec", ANY_TEXT},
    {"delta.randomPrefixLength", POSITIVE},
    {"delta.randomizeFilePrefixes", FLAG},
    {"delta.setTransactionRetentionDuration", ANY_TEXT},
    {"delta.targetFileSize", ANY_TEXT},
    {"delta.tuneFileSizesForRewrites", FLAG},
    {TARN_BUCKET_COLUMNS, ANY_TEXT},
    {TARN_BUCKET_COUNT, INTEGER},
    {TARN_ROW_GROUP_ROWS, POSITIVE},
    {TARN_SORT_COLUMNS, ANY_TEXT},
};

static bool starts_with(const char *text, const char *prefix) {
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static tarn_status check_value(tarn_property *property, value_kind kind, tarn_error *err) {
    const char *value = property->value ? property->value : "";
    int64_t number;
    if (kind == FLAG && (strcasecmp(value, "true") == 0 || strcasecmp(value, "false") == 0)) {
        property->value = starts_with(value, "t") ? "true" : "false";
        return TARN_OK;
    }
    if (kind == ANY_TEXT ||
        (kind != FLAG && tarn_parse_integer(value, strlen(value), &number) == TARN_PARSED &&
         (kind == INTEGER || number > 0)))
        return TARN_OK;
    return tarn_fail(err, TARN_INVALID, "DELTA_INVALID_PROPERTY_VALUE", "%s is '%s', but must be %s",
                     property->key, value,
                     kind == FLAG       ? "true or false"
                     : kind == POSITIVE ? "a positive integer"
                                        : "an integer");
}

/* Gives a known key its proper letter case. */
static tarn_status check_property(tarn_property *property, tarn_error *err) {
    for (size_t i = 0; i < COUNT_OF(known_properties); i++) {
        if (strcasecmp(property->key, known_properties[i].key) != 0) continue;
        property->key = known_properties[i].key;
        return check_value(property, known_properties[i].kind, err);
    }
    if (!starts_with(property->key, "delta.") || starts_with(property->key, TARN_CONSTRAINT_PREFIX) ||
        starts_with(property->key, "delta.feature."))
        return TARN_OK;
    return tarn_fail(err, TARN_INVALID, "DELTA_UNKNOWN_CONFIGURATION",
                     "the table property %s is unknown or not supported", property->key);
}

static bool is_unchanged(const tarn_metadata *m, const tarn_metadata *before, const char *key) {
    const char *now = tarn_properties_get(&m->properties, key);
    const char *then = before ? tarn_properties_get(&before->properties, key) : NULL;
    return now && then && strcmp(now, then) == 0;
}

/* What another engine has set is kept as it is. */
static tarn_status check_properties(tarn_arena *arena, tarn_metadata *m, const tarn_metadata *before,
                                    tarn_error *err) {
    tarn_properties checked = {0};
    for (size_t i = 0; i < m->properties.count; i++) {
        tarn_property property = m->properties.items[i];
        if (!is_unchanged(m, before, property.key)) TRY(check_property(&property, err));
        TRY(tarn_properties_set(&checked, arena, property.key, property.value, err));
    }
    m->properties = checked;
    int64_t millis;
    TRY(tarn_metadata_file_retention(m, &millis, err));
    return tarn_metadata_log_retention(m, &millis, err);
}

static tarn_status check_names(tarn_arena *arena, const tarn_schema_node *node, size_t depth,
                               tarn_error *err) {
    if (depth >= TARN_MAX_TYPE_DEPTH)
        return tarn_fail(err, TARN_INVALID, "DELTA_UNSUPPORTED_DATA_TYPES", "types nest more than %d deep",
                         TARN_MAX_TYPE_DEPTH);
    if (node->id == TARN_STRUCT && !node->children.count)
        return tarn_fail(err, TARN_INVALID, "DELTA_EMPTY_DATA", "%s needs at least one column",
                         node->name ? node->name : "a table");
    tarn_name_map seen = {.ignore_case = true};
    for (size_t i = 0; i < node->children.count; i++) {
        const tarn_schema_node *child = &node->children.items[i];
        size_t *first, length = strlen(child->name);
        if (!length || !tarn_utf8_is_valid(child->name, length))
            return tarn_fail(err, TARN_INVALID, "DELTA_INVALID_COLUMN_NAME",
                             "the name of column %zu is empty or not UTF-8", i + 1);
        TRY_ALLOC(first = tarn_name_map_put(&seen, arena, child->name, length, i), err);
        if (*first != i)
            return tarn_fail(err, TARN_INVALID, "COLUMN_ALREADY_EXISTS", "there are two columns named `%s`",
                             child->name);
        TRY(check_names(arena, child, depth + 1, err));
    }
    return TARN_OK;
}

typedef struct {
    tarn_arena *arena;
    bool mapped;
    int64_t last_id;
    tarn_error *err;
} mapper;

static int64_t highest_id(const tarn_schema_node *node) {
    int64_t highest = tarn_properties_integer(&node->properties, TARN_MAPPING_FIELD_ID, 0);
    for (size_t i = 0; i < node->children.count; i++) {
        int64_t id = highest_id(&node->children.items[i]);
        highest = MAX(highest, id);
    }
    return highest;
}

static tarn_status map_field(mapper *m, tarn_schema_node *field, const tarn_schema_node *unmapped) {
    if (!m->mapped) {
        tarn_properties_remove(&field->properties, TARN_PHYSICAL_NAME);
        tarn_properties_remove(&field->properties, TARN_MAPPING_FIELD_ID);
    }
    if (!m->mapped || tarn_properties_get(&field->properties, TARN_PHYSICAL_NAME)) return TARN_OK;
    if (m->last_id >= INT32_MAX)
        return tarn_fail(m->err, TARN_INVALID, "DELTA_INVALID_PROPERTY_VALUE",
                         "no column mapping id is left");
    tarn_uuid uuid;
    char name[48], id[24];
    TRY(tarn_uuid_new(&uuid, m->err));
    snprintf(name, sizeof name, "col-%s", uuid.text);
    snprintf(id, sizeof id, "%" PRId64, ++m->last_id);
    TRY(tarn_properties_set_json(&field->properties, m->arena, TARN_MAPPING_FIELD_ID, id, m->err));
    return tarn_properties_set(&field->properties, m->arena, TARN_PHYSICAL_NAME,
                               unmapped ? unmapped->name : name, m->err);
}

/* `unmapped` is the same node before mapping was turned on, if any: its files use the logical names. */
static tarn_status map_children(mapper *m, tarn_schema_node *node, const tarn_schema_node *unmapped) {
    for (size_t i = 0; i < node->children.count; i++) {
        tarn_schema_node *child = &node->children.items[i];
        const tarn_schema_node *old = unmapped ? tarn_schema_child(unmapped, child->name) : NULL;
        if (node->id == TARN_STRUCT) TRY(map_field(m, child, old));
        TRY(map_children(m, child, old));
    }
    return TARN_OK;
}

static tarn_status assign_mapping(tarn_arena *arena, tarn_metadata *m, const tarn_metadata *before,
                                  tarn_error *err) {
    if (before && before->mapping != m->mapping &&
        !(before->mapping == TARN_MAPPING_NONE && m->mapping == TARN_MAPPING_NAME))
        return tarn_fail(err, TARN_INVALID, "DELTA_UNSUPPORTED_COLUMN_MAPPING_MODE_CHANGE",
                         "the column mapping mode of an existing table can only change from none to name");
    int64_t recorded = tarn_properties_integer(&m->properties, TARN_MAX_MAPPING_ID, 0);
    int64_t used = highest_id(&m->root);
    mapper state = {arena, m->mapping != TARN_MAPPING_NONE, MAX(recorded, used), err};
    TRY(map_children(&state, &m->root,
                     before && before->mapping == TARN_MAPPING_NONE ? &before->root : NULL));
    if (!state.mapped) return TARN_OK;
    TRY(tarn_properties_set(&m->properties, arena, TARN_COLUMN_MAPPING_MODE,
                            m->mapping == TARN_MAPPING_ID ? "id" : "name", err));
    return tarn_properties_set_integer(&m->properties, arena, TARN_MAX_MAPPING_ID, state.last_id, err);
}

/* Whether files written with the physical type `old` can be read as `now`. */
static tarn_status check_readable(const tarn_metadata *m, bool was_mapped, const char *name,
                                  const tarn_type *old, const tarn_type *now, tarn_error *err) {
    if (old->id == TARN_NULL || tarn_type_equal(old, now)) return TARN_OK;
    bool widens = tarn_schema_can_widen(old, now);
    if (widens && tarn_properties_flag(&m->properties, "delta.enableTypeWidening", false)) return TARN_OK;
    if (old->id != now->id || !tarn_type_is_nested(old))
        return tarn_fail(err, TARN_INVALID, "DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP",
                         "column `%s` cannot change from %s to %s%s", name, tarn_type_name(old).text,
                         tarn_type_name(now).text,
                         widens ? " until the property delta.enableTypeWidening is true" : "");
    for (uint32_t i = 0; i < old->field_count; i++) {
        const tarn_field *field = &old->fields[i];
        int place = old->id == TARN_STRUCT ? tarn_type_find_field(now, field->name) : (int)i;
        if (place >= 0)
            TRY(check_readable(m, was_mapped, old->id == TARN_STRUCT ? field->name : name, field->type,
                               now->fields[place].type, err));
        else if (!was_mapped)
            return tarn_fail(err, TARN_INVALID, "DELTA_UNSUPPORTED_DROP_COLUMN",
                             "column `%s` cannot be renamed or dropped until the property %s is 'name'",
                             field->name, TARN_COLUMN_MAPPING_MODE);
    }
    return TARN_OK;
}

static tarn_status check_files_fit(const tarn_metadata *m, const tarn_metadata *before, tarn_error *err) {
    if (!tarn_metadata_same_partitioning(m, before))
        return tarn_fail(err, TARN_INVALID, "DELTA_METADATA_MISMATCH",
                         "the partition columns cannot change unless the whole table is replaced");
    return check_readable(m, before->mapping != TARN_MAPPING_NONE, "", before->physical, m->physical, err);
}

static tarn_status check_layout_columns(const tarn_metadata *m, const char *key, const tarn_indexes *columns,
                                        tarn_error *err) {
    const char *names = tarn_properties_get(&m->properties, key);
    bool valid = !names || columns->count;
    for (size_t i = 0; i < columns->count; i++)
        valid &= tarn_metadata_partition_place(m, columns->items[i]) < 0;
    if (valid) return TARN_OK;
    return tarn_fail(err, TARN_INVALID, "COLUMN_NOT_DEFINED_IN_TABLE",
                     "the %s columns (%s) must be columns of the table, not nested and not partition columns",
                     columns == &m->bucketing.columns ? "bucket" : "sort", names);
}

static tarn_status check_layout(const tarn_metadata *m, const tarn_metadata *before, tarn_error *err) {
    const tarn_bucketing *b = &m->bucketing;
    /* Another engine may have dropped the columns, which must not block all later changes. */
    bool stale_buckets = is_unchanged(m, before, TARN_BUCKET_COLUMNS) && !before->bucketing.count;
    bool stale_order = is_unchanged(m, before, TARN_SORT_COLUMNS) && !before->bucketing.sort_columns.count;
    int64_t count = tarn_properties_integer(&m->properties, TARN_BUCKET_COUNT, 0);
    bool has_columns = tarn_properties_get(&m->properties, TARN_BUCKET_COLUMNS);
    if (!stale_buckets && (has_columns ? count < 1 || count > TARN_MAX_BUCKETS : count != 0))
        return tarn_fail(err, TARN_INVALID, "INVALID_BUCKET_COUNT",
                         "buckets need columns and a count from 1 to %d, not %" PRId64, TARN_MAX_BUCKETS,
                         count);
    if (!stale_buckets) TRY(check_layout_columns(m, TARN_BUCKET_COLUMNS, &b->columns, err));
    return stale_order ? TARN_OK : check_layout_columns(m, TARN_SORT_COLUMNS, &b->sort_columns, err);
}

static tarn_status check_columns(tarn_metadata *m, tarn_error *err) {
    static const char *const reserved[] = {"_change_type", "_commit_version", "_commit_timestamp"};
    for (size_t i = 0; m->change_feed && i < COUNT_OF(reserved); i++)
        if (tarn_type_find_field(m->schema, reserved[i]) >= 0)
            return tarn_fail(err, TARN_INVALID, "DELTA_TABLE_ALREADY_CONTAINS_CDC_COLUMNS",
                             "a table with a change data feed cannot have a column named %s", reserved[i]);
    for (size_t i = 0; i < m->partition_columns.count; i++)
        m->partition_names.items[i] = m->schema->fields[m->partition_columns.items[i]].name;
    if (m->file_columns.count) return TARN_OK;
    return tarn_fail(err, TARN_INVALID, "ALL_PARTITION_COLUMNS_NOT_ALLOWED",
                     "a table needs a column that is neither a partition column nor of type void");
}

tarn_status tarn_metadata_prepare(tarn_arena *arena, tarn_metadata *metadata, const tarn_metadata *before,
                                  bool keeps_files, tarn_error *err) {
    TRY(check_properties(arena, metadata, before, err));
    TRY(check_names(arena, &metadata->root, 0, err));
    TRY(tarn_metadata_resolve(arena, metadata, err));
    TRY(assign_mapping(arena, metadata, keeps_files ? before : NULL, err));
    TRY(tarn_metadata_resolve(arena, metadata, err));
    TRY(check_columns(metadata, err));
    TRY(check_layout(metadata, before, err));
    return keeps_files ? check_files_fit(metadata, before, err) : TARN_OK;
}
