/* Replays a Parquet checkpoint or sidecar. A plain `add` is read straight from its vectors; every other
 * action is turned into JSON and takes the same path as one from a commit. */
#include "json_format.h"
#include "log/state.h"
#include "parquet/reader.h"
#include "text/json_write.h"

/* Each action, and a field that it always has. */
static const struct {
    const char *name, *required;
    unsigned parts;
} actions[] = {
    {"add", "path", TARN_REPLAY_FILES},
    {"remove", "path", TARN_REPLAY_FILES},
    {"sidecar", "path", TARN_REPLAY_FILES},
    {"metaData", "id", TARN_REPLAY_HEAD},
    {"protocol", "minReaderVersion", TARN_REPLAY_HEAD},
    {"txn", "appId", TARN_REPLAY_HEAD},
    {"domainMetadata", "domain", TARN_REPLAY_HEAD},
};

typedef struct {
    tarn_replay *replay;
    tarn_arena arena;
    tarn_buffer json, partition_values, stats;
    size_t count;
    tarn_field wanted[COUNT_OF(actions)];
    uint32_t required[COUNT_OF(actions)];
} checkpoint_walk;

static void checkpoint_walk_done(checkpoint_walk *walk) {
    tarn_buffer_done(&walk->json);
    tarn_buffer_done(&walk->partition_values);
    tarn_buffer_done(&walk->stats);
    tarn_arena_done(&walk->arena);
}

/* Whether the footer shows that every add has its statistics as JSON, which makes the parsed ones idle. */
static tarn_status has_all_json_stats(const tarn_parquet_reader *reader, bool *out, tarn_error *err) {
    const tarn_parquet_metadata *file = tarn_parquet_metadata_of(reader);
    uint64_t nulls[2] = {0, 1};
    static const char *const paths[] = {"add.path", "add.stats"};
    *out = false;
    for (size_t leaf = 0; leaf < file->leaf_count; leaf++) {
        for (size_t i = 0; i < COUNT_OF(paths); i++) {
            if (strcmp(file->leaves[leaf].path, paths[i]) != 0) continue;
            *out = i == 1;
            nulls[i] = 0;
            for (size_t group = 0; group < file->row_group_count; group++) {
                tarn_bounds bounds;
                TRY(tarn_parquet_bounds(reader, group, leaf, &bounds, err));
                nulls[i] += bounds.has_null_count ? bounds.null_count : i;
            }
        }
    }
    *out &= nulls[0] == nulls[1];
    return TARN_OK;
}

/* Wants one action as the file has it, less the fields that only repeat others. */
static tarn_status want_action(checkpoint_walk *walk, const tarn_type *schema, size_t action,
                               bool needs_parsed_stats, tarn_error *err) {
    int column = tarn_type_find_field(schema, actions[action].name);
    const tarn_type *stored = column < 0 ? NULL : schema->fields[column].type;
    if (!stored || stored->id != TARN_STRUCT) return TARN_OK;
    tarn_field *fields;
    size_t count = 0;
    NEW(fields, stored->field_count, &walk->arena, err);
    for (uint32_t i = 0; i < stored->field_count; i++) {
        const char *name = stored->fields[i].name;
        if (strcmp(name, "partitionValues_parsed") != 0 &&
            (strcmp(name, "stats_parsed") != 0 || needs_parsed_stats))
            fields[count++] = stored->fields[i];
    }
    const tarn_type *type;
    TRY_ALLOC(type = tarn_type_nested(&walk->arena, TARN_STRUCT, fields, count), err);
    int required = tarn_type_find_field(type, actions[action].required);
    if (required < 0 || tarn_type_is_nested(type->fields[required].type))
        return tarn_fail(err, TARN_CORRUPT, "CORRUPT_LOG", "the column %s.%s is missing",
                         actions[action].name, actions[action].required);
    walk->required[walk->count] = (uint32_t)required;
    walk->wanted[walk->count++] = (tarn_field){.name = actions[action].name, .type = type};
    return TARN_OK;
}

static tarn_status apply_as_json(checkpoint_walk *walk, const char *name, const tarn_vector *column,
                                 size_t row, tarn_error *err) {
    const tarn_json *line;
    walk->json.size = 0;
    TRY(tarn_json_format(&walk->json, err, "{%s:", name));
    TRY(tarn_json_write_row(&walk->json, column, row, err));
    TRY(tarn_json_format(&walk->json, err, "}"));
    TRY(tarn_json_parse_padded(walk->replay->reader.parser, (const char *)walk->json.data, walk->json.size,
                               &line, err));
    if (strcmp(name, "add") != 0) return tarn_replay_action(walk->replay, line + 1, err);

    tarn_file_action action;
    TRY(tarn_file_action_parse(&walk->replay->scratch, TARN_ADD, line + 1, &action, err));
    const tarn_json *parsed = tarn_json_get(line + 1, "stats_parsed");
    if (!action.stats && parsed) {
        action.stats = parsed->text;
        action.stats_length = parsed->length;
    }
    return tarn_file_set_apply(&walk->replay->snapshot->state->files, &action, err);
}

/* The fields of `add`; NULL where the file lacks one or gives it an unusual type. */
typedef struct {
    const tarn_vector *path, *partition_values, *size, *modified, *stats, *parsed_stats;
    const tarn_vector *rare[5]; /* a row with any of these is not plain */
} add_fields;

static const tarn_vector *field_of(const tarn_vector *add, const char *name, tarn_type_id id) {
    int field = tarn_type_find_field(add->type, name);
    return field >= 0 && add->children[field].type->id == id ? &add->children[field] : NULL;
}

static add_fields find_add_fields(const tarn_vector *add) {
    return (add_fields){field_of(add, "path", TARN_STRING),
                        field_of(add, "partitionValues", TARN_MAP),
                        field_of(add, "size", TARN_BIGINT),
                        field_of(add, "modificationTime", TARN_BIGINT),
                        field_of(add, "stats", TARN_STRING),
                        field_of(add, "stats_parsed", TARN_STRUCT),
                        {field_of(add, "deletionVector", TARN_STRUCT), field_of(add, "tags", TARN_MAP),
                         field_of(add, "baseRowId", TARN_BIGINT),
                         field_of(add, "defaultRowCommitVersion", TARN_BIGINT),
                         field_of(add, "clusteringProvider", TARN_STRING)}};
}

static bool has_value(const tarn_vector *field, size_t entry) {
    if (!field || tarn_vector_is_null(field, entry)) return false;
    return field->type->id != TARN_MAP ||
           ((const tarn_range *)field->data)[tarn_vector_entry(field, entry)].length;
}

static bool is_plain(const add_fields *fields, size_t entry) {
    for (size_t i = 0; i < COUNT_OF(fields->rare); i++)
        if (has_value(fields->rare[i], entry)) return false;
    return fields->path && has_value(fields->size, entry) && has_value(fields->modified, entry) &&
           fields->partition_values;
}

static const tarn_string *string_at(const tarn_vector *field, size_t entry) {
    return (const tarn_string *)field->data + tarn_vector_entry(field, entry);
}

static tarn_status apply_plain_add(checkpoint_walk *walk, const add_fields *fields, size_t entry,
                                   tarn_error *err) {
    tarn_file_action action = {.kind = TARN_ADD, .partition_values = "{}", .partition_length = 2};
    const tarn_string *path = string_at(fields->path, entry);
    int64_t size = (int64_t)tarn_vector_get(fields->size, entry).integer;
    action.file.size = (uint64_t)MAX(size, 0);
    action.file.modified_millis = (int64_t)tarn_vector_get(fields->modified, entry).integer;
    TRY(tarn_file_action_locate(&walk->replay->scratch, tarn_string_data(path), path->length,
                                (tarn_file_extras){.base_row_id = -1, .row_commit_version = -1}, &action,
                                err));
    if (has_value(fields->partition_values, entry)) {
        walk->partition_values.size = 0;
        TRY(tarn_json_write_row(&walk->partition_values, fields->partition_values, entry, err));
        action.partition_values = (const char *)walk->partition_values.data;
        action.partition_length = walk->partition_values.size;
    }
    if (has_value(fields->stats, entry) && string_at(fields->stats, entry)->length) {
        action.stats = tarn_string_data(string_at(fields->stats, entry));
        action.stats_length = string_at(fields->stats, entry)->length;
    } else if (has_value(fields->parsed_stats, entry)) {
        walk->stats.size = 0;
        TRY(tarn_json_write_row(&walk->stats, fields->parsed_stats, entry, err));
        action.stats = (const char *)walk->stats.data;
        action.stats_length = walk->stats.size;
    }
    return tarn_file_set_apply(&walk->replay->snapshot->state->files, &action, err);
}

static tarn_status apply_column(checkpoint_walk *walk, size_t index, const tarn_batch *batch,
                                tarn_error *err) {
    const tarn_vector *column = &batch->columns[index], *required = &column->children[walk->required[index]];
    const char *name = walk->wanted[index].name;
    add_fields fields = strcmp(name, "add") == 0 ? find_add_fields(column) : (add_fields){0};
    tarn_arena_reset(&walk->replay->scratch);
    for (size_t row = 0; row < batch->rows; row++) {
        size_t entry = tarn_vector_entry(column, row);
        if (tarn_vector_is_null(column, row) || tarn_vector_is_null(required, entry)) continue;
        TRY(is_plain(&fields, entry) ? apply_plain_add(walk, &fields, entry, err)
                                     : apply_as_json(walk, name, column, row, err));
    }
    return TARN_OK;
}

static tarn_status apply_row_groups(checkpoint_walk *walk, tarn_file *file, const tarn_parquet_reader *reader,
                                    tarn_error *err) {
    const tarn_env *env = walk->replay->reader.env;
    tarn_predicate tests[COUNT_OF(actions)],
        any = {TARN_PREDICATE_OR, .count = walk->count, .children = tests};
    for (uint32_t i = 0; i < walk->count; i++)
        tests[i] = (tarn_predicate){TARN_PREDICATE_IS_NOT_NULL, .column = i, .depth = 1,
                                    .fields = &walk->required[i],
                                    .type = walk->wanted[i].type->fields[walk->required[i]].type};
    const tarn_parquet_projection *projection;
    SCOPED(tarn_parquet_cursor_freep) tarn_parquet_cursor *cursor = NULL;
    TRY(tarn_parquet_project(reader, walk->wanted, walk->count, TARN_MATCH_BY_NAME, &walk->arena, &projection,
                             err));
    TRY(tarn_parquet_cursor_new(env, &cursor, err));
    for (size_t group = 0; group < tarn_parquet_metadata_of(reader)->row_group_count; group++) {
        TRY(tarn_parquet_cursor_start(cursor, file, projection, group, &any, err));
        for (;;) {
            tarn_batch batch;
            TRY(tarn_check_cancel(env, err));
            TRY(tarn_parquet_cursor_batch(cursor, &batch, err));
            if (!batch.rows) break;
            for (size_t i = 0; i < walk->count; i++) TRY(apply_column(walk, i, &batch, err));
        }
    }
    return TARN_OK;
}

tarn_status tarn_replay_parquet(tarn_replay *replay, const char *path, tarn_error *err) {
    const tarn_env *env = replay->reader.env;
    tarn_budget *budget = replay->scratch.budget = env->budget;
    SCOPED(tarn_file_closep) tarn_file *file = NULL;
    SCOPED(tarn_parquet_freep) tarn_parquet_reader *reader = NULL;
    SCOPED(checkpoint_walk_done)
    checkpoint_walk walk = {
        replay, {.budget = budget}, {.budget = budget}, {.budget = budget}, {.budget = budget}};
    if (!replay->reader.parser) TRY(tarn_json_parser_new(budget, &replay->reader.parser, err));
    TRY(env->store->ops->open(env->store, path, &file, err));
    TRY(tarn_parquet_open(file, budget, &reader, err));
    bool has_json_stats;
    TRY(has_all_json_stats(reader, &has_json_stats, err));
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        bool is_remove = strcmp(actions[i].name, "remove") == 0;
        if (!(actions[i].parts & replay->parts) ||
            (is_remove && !replay->snapshot->state->files.keeps_tombstones))
            continue;
        TRY_IN(want_action(&walk, tarn_parquet_metadata_of(reader)->schema, i, !has_json_stats && !is_remove,
                           err),
               err, "%s", path);
    }
    return walk.count ? apply_row_groups(&walk, file, reader, err) : TARN_OK;
}
