/* What the feed adds to each row is the same for a whole file, so the views hold it as partition values. */
#include "changes.h"

#include "history.h"
#include "json_format.h"
#include "log/state.h"

typedef struct {
    const tarn_env *env;
    tarn_changes *changes;
    tarn_log_reader reader;
    tarn_buffer values;
    bool is_enabled;

    /* Of one commit. */
    int64_t version, millis;
    tarn_arena arena;
    TARN_LIST(tarn_file_action) actions;
    bool has_change_files;
    tarn_snapshot *previous; /* opened only if a removal leaves out what is needed to read its file */
} feed_reader;

static void feed_reader_done(feed_reader *feed) {
    tarn_snapshot_release(feed->previous);
    tarn_log_reader_done(&feed->reader);
    tarn_buffer_done(&feed->values);
    tarn_arena_done(&feed->arena);
}

void tarn_changes_done(tarn_changes *changes) {
    tarn_snapshot_releasep(&changes->recorded);
    tarn_snapshot_releasep(&changes->implied);
    tarn_snapshot_releasep(&changes->last);
    tarn_arena_done(&changes->arena);
}

static tarn_status make_view(const tarn_env *env, tarn_changes *changes, bool stores_type,
                             tarn_snapshot **out, tarn_error *err) {
    const tarn_field added[] = {{"_change_type", tarn_type_of(TARN_STRING)},
                                {"_commit_version", tarn_type_of(TARN_BIGINT)},
                                {"_commit_timestamp", tarn_type_of(TARN_TIMESTAMP)}};
    tarn_arena *arena = &changes->arena;
    tarn_metadata *metadata;
    TRY(tarn_metadata_copy(arena, changes->last->metadata, &metadata, err));
    for (size_t i = 0; i < COUNT_OF(added); i++) {
        tarn_schema_node node;
        TRY(tarn_schema_from_field(arena, &added[i], &node, err));
        PUSH(metadata->root.children, arena, err, node);
        if (i || !stores_type) PUSH(metadata->partition_names, arena, err, added[i].name);
    }
    TRY(tarn_metadata_resolve(arena, metadata, err));
    return tarn_view_new(env, changes->last, metadata, out, err);
}

/* Files are read with the last version's partition columns and physical names. */
static tarn_status check_metadata(feed_reader *feed, const tarn_metadata *metadata, tarn_error *err) {
    const tarn_metadata *last = feed->changes->last->metadata;
    bool fits = tarn_metadata_same_partitioning(metadata, last);
    for (uint32_t i = 0; i < last->schema->field_count && metadata->mapping != last->mapping; i++) {
        int column = tarn_type_find_field(metadata->schema, last->schema->fields[i].name);
        fits &= column < 0 ||
                strcmp(metadata->physical->fields[column].name, last->physical->fields[i].name) == 0;
    }
    feed->is_enabled = metadata->change_feed;
    if (fits) return TARN_OK;
    return tarn_fail(err, TARN_INVALID, "DELTA_CHANGE_DATA_FEED_INCOMPATIBLE_SCHEMA_CHANGE",
                     "the table's layout changed between versions %" PRId64 " and %" PRId64
                     "; read the changes before and after that apart",
                     feed->version, feed->changes->last->version);
}

static tarn_status keep_action(void *context, const tarn_json *json, tarn_error *err) {
    feed_reader *feed = context;
    tarn_arena *arena = &feed->arena;
    tarn_file_action action;
    if (tarn_json_key_is(json, "commitInfo")) feed->millis = tarn_commit_info_millis(json);
    if (tarn_json_key_is(json, "metaData")) {
        tarn_metadata metadata;
        const char *schema_text;
        TRY(tarn_metadata_parse(arena, json, &metadata, &schema_text, err));
        TRY(tarn_metadata_finish(arena, schema_text, &metadata, err));
        return check_metadata(feed, &metadata, err);
    }
    if (!tarn_file_action_kind_of(json, &action.kind)) return TARN_OK;
    TRY(tarn_file_action_parse(arena, action.kind, json, &action, err));
    feed->has_change_files |= action.kind == TARN_CHANGE_FILE;
    if (action.kind != TARN_CHANGE_FILE && !action.data_change) return TARN_OK;
    action.stats = NULL;
    action.file.rows = -1;
    if (action.partition_values)
        TRY_ALLOC(action.partition_values =
                      tarn_arena_text(arena, action.partition_values, action.partition_length),
                  err);
    PUSH(feed->actions, arena, err, action);
    return TARN_OK;
}

static tarn_status complete_removal(feed_reader *feed, tarn_file_action *action, tarn_error *err) {
    if (action->kind != TARN_REMOVE || (action->partition_values && action->file.size)) return TARN_OK;
    if (!feed->previous && feed->version)
        TRY(tarn_snapshot_open_whole(feed->env, feed->changes->last->path, feed->version - 1, &feed->previous,
                                     err));
    const tarn_file_set *files = feed->previous ? &feed->previous->state->files : NULL;
    const tarn_data_file *file = files ? tarn_file_set_find(files, action->file.path) : NULL;
    if (file) return tarn_file_set_action(files, file, TARN_ADD, NULL, action, err);
    return tarn_fail(err, TARN_CORRUPT, "CORRUPT_LOG", "%s is removed without having been added",
                     action->file.path);
}

static tarn_status add_rows(feed_reader *feed, tarn_file_action action, tarn_deletion_vector *hidden,
                            tarn_error *err) {
    tarn_file_action_kind kind = action.kind;
    tarn_buffer *values = &feed->values;
    TRY(complete_removal(feed, &action, err));
    const char *members = action.partition_values ? action.partition_values + 1 : "}";
    members += strspn(members, " \t");
    values->size = 0;
    TRY(tarn_buffer_printf(
        values, err,
        "{\"_change_type\":\"%s\",\"_commit_version\":\"%" PRId64 "\",\"_commit_timestamp\":\"%s\"%s%s",
        kind == TARN_ADD ? "insert" : "delete", feed->version, tarn_time_label_of(feed->millis * 1000).text,
        *members == '}' ? "" : ",", members));
    action.partition_values = (const char *)values->data;
    action.partition_length = values->size;
    return tarn_view_add_action(kind == TARN_CHANGE_FILE ? feed->changes->recorded : feed->changes->implied,
                                action, hidden, err);
}

/* `other` has the same path and the opposite kind: only the rows that it lacks have changed. */
static tarn_status add_difference(feed_reader *feed, const tarn_file_action *action,
                                  const tarn_file_action *other, tarn_error *err) {
    const char *root = feed->changes->last->path;
    SCOPED(tarn_deletion_vector_freep) tarn_deletion_vector *hidden = NULL, *own = NULL;
    uint64_t rows;
    TRY(tarn_deletion_vector_load(feed->env, root, &other->file, &hidden, err));
    if (!hidden) return TARN_OK;
    TRY(tarn_deletion_vector_load(feed->env, root, &action->file, &own, err));
    TRY(tarn_data_file_count_rows(feed->env, root, &action->file, &rows, err));
    TRY(tarn_deletion_vector_invert(hidden, rows, err));
    TRY(tarn_deletion_vector_merge(hidden, own, err));
    return add_rows(feed, *action, hidden, err);
}

static tarn_status add_commit(feed_reader *feed, tarn_error *err) {
    tarn_name_map paths[2] = {0}; /* of adds and of removes */
    for (size_t i = 0; i < feed->actions.count && !feed->has_change_files; i++) {
        const tarn_file_action *action = &feed->actions.items[i];
        TRY_ALLOC(tarn_name_map_put(&paths[action->kind == TARN_REMOVE], &feed->arena, action->file.path,
                                    strlen(action->file.path), i),
                  err);
    }
    for (size_t i = 0; i < feed->actions.count; i++) {
        const tarn_file_action *action = &feed->actions.items[i];
        if (feed->has_change_files != (action->kind == TARN_CHANGE_FILE)) continue;
        const size_t *other = tarn_name_map_find(&paths[action->kind != TARN_REMOVE], action->file.path,
                                                 strlen(action->file.path));
        TRY(other ? add_difference(feed, action, &feed->actions.items[*other], err)
                  : add_rows(feed, *action, NULL, err));
    }
    return TARN_OK;
}

static tarn_status read_commit(feed_reader *feed, tarn_error *err) {
    const char *root = feed->changes->last->path, *path;
    tarn_arena_reset(&feed->arena);
    tarn_snapshot_releasep(&feed->previous);
    memset(&feed->actions, 0, sizeof feed->actions);
    feed->has_change_files = false;
    feed->millis = 0;
    TRY_ALLOC(path = tarn_commit_path(&feed->arena, root, feed->version), err);
    TRY(tarn_log_read(&feed->reader, path, TARN_ALL_ACTIONS, keep_action, feed, err));
    if (!feed->is_enabled)
        return tarn_fail(err, TARN_INVALID, "DELTA_MISSING_CHANGE_DATA",
                         "version %" PRId64
                         " of %s has no change data: the property delta.enableChangeDataFeed "
                         "was not true then",
                         feed->version, root);
    if (!feed->millis) TRY(tarn_commit_millis(feed->env, root, feed->version, &feed->millis, err));
    return add_commit(feed, err);
}

tarn_status tarn_changes_read(const tarn_env *env, const char *root, int64_t first, int64_t last,
                              const tarn_time_zone *zone, tarn_changes *out, tarn_error *err) {
    tarn_budget *budget = env->budget;
    SCOPED(tarn_snapshot_releasep) tarn_snapshot *start = NULL;
    SCOPED(feed_reader_done)
    feed_reader feed = {env, out, {.env = env}, {.budget = budget}, .version = first, .arena.budget = budget};
    *out = (tarn_changes){.arena.budget = budget};
    TRY(tarn_snapshot_open(env, root, first, &start, err));
    TRY(tarn_snapshot_open(env, root, last, &out->last, err));
    TRY(check_metadata(&feed, start->metadata, err));
    TRY(make_view(env, out, true, &out->recorded, err));
    TRY(make_view(env, out, false, &out->implied, err));
    for (; feed.version <= last; feed.version++) TRY(read_commit(&feed, err));
    TRY(tarn_snapshot_load_files(out->recorded, env, zone, err));
    return tarn_snapshot_load_files(out->implied, env, zone, err);
}
