#include "history.h"

#include "log/log_file.h"
#include "snapshot.h"

typedef struct {
    tarn_log_reader reader;
    tarn_buffer info;
} info_reader;

static void info_reader_done(info_reader *reader) {
    tarn_log_reader_done(&reader->reader);
    tarn_buffer_done(&reader->info);
}

static tarn_status keep_info(void *context, const tarn_json *action, tarn_error *err) {
    info_reader *reader = context;
    if (!tarn_json_key_is(action, "commitInfo")) return TARN_OK;
    return tarn_buffer_append(&reader->info, action->text, reader->info.size ? 0 : action->length, err);
}

static tarn_status read_info(info_reader *reader, const char *root, int64_t version, const tarn_json **info,
                             int64_t *millis, tarn_error *err) {
    const tarn_env *env = reader->reader.env;
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    const char *path;
    TRY_ALLOC(path = tarn_commit_path(&arena, root, version), err);
    reader->info.budget = env->budget;
    reader->info.size = 0;
    TRY(tarn_log_read(&reader->reader, path, TARN_SKIP_FILE_ACTIONS, keep_info, reader, err));
    *info = NULL;
    if (reader->info.size)
        TRY(tarn_json_parse_padded(reader->reader.parser, (const char *)reader->info.data, reader->info.size,
                                   info, err));
    *millis = tarn_commit_info_millis(*info);
    if (*millis) return TARN_OK;
    tarn_entry entry;
    TRY(env->store->ops->stat(env->store, path, &entry, err));
    *millis = entry.modified_millis;
    return TARN_OK;
}

tarn_status tarn_commit_millis(const tarn_env *env, const char *root, int64_t version, int64_t *out,
                               tarn_error *err) {
    SCOPED(info_reader_done) info_reader reader = {.reader.env = env};
    const tarn_json *info;
    return read_info(&reader, root, version, &info, out, err);
}

tarn_status tarn_log_version_before(const tarn_env *env, const char *root, const tarn_log_listing *listing,
                                    int64_t millis, int64_t *out, tarn_error *err) {
    *out = -1;
    for (size_t low = 0, high = listing->count; low < high;) {
        size_t middle = low + (high - low) / 2, commit = middle;
        while (commit < high && listing->items[commit].kind != TARN_LOG_COMMIT) commit++;
        int64_t made = INT64_MAX;
        if (commit < high) TRY(tarn_commit_millis(env, root, listing->items[commit].version, &made, err));
        if (commit < high && made <= millis) {
            *out = listing->items[commit].version;
            low = commit + 1;
        } else {
            high = middle;
        }
    }
    return TARN_OK;
}

tarn_time_label tarn_time_label_of(int64_t micros) {
    tarn_time_label label;
    tarn_value value = {.integer = micros};
    label
        .text[tarn_value_format(tarn_type_of(TARN_TIMESTAMP), &value, TARN_TEXT_EXCHANGE, NULL, label.text)] =
        '\0';
    return label;
}

tarn_status tarn_table_version_at(const tarn_env *env, const char *path, int64_t micros, int64_t *out,
                                  tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    tarn_log_listing listing;
    TRY(tarn_log_list(env, path, 0, &arena, &listing, err));
    int64_t first = -1, last = -1, millis;
    for (size_t i = 0; i < listing.count; i++) {
        if (listing.items[i].kind != TARN_LOG_COMMIT) continue;
        last = listing.items[i].version;
        if (first < 0) first = last;
    }
    if (first < 0)
        return tarn_fail(err, TARN_NOT_FOUND, "DELTA_MISSING_DELTA_TABLE",
                         "%s is not a Delta table: it has no commits in " TARN_LOG_FOLDER, path);
    TRY(tarn_log_version_before(env, path, &listing, tarn_floor_div(micros, 1000), out, err));
    /* The version of a time to come may yet change. */
    if (*out >= 0 && (*out < last || micros <= tarn_wall_micros())) return TARN_OK;
    TRY(tarn_commit_millis(env, path, *out < 0 ? first : last, &millis, err));
    if (*out < 0)
        return tarn_fail(err, TARN_INVALID, "DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION",
                         "%s is before the earliest version of %s, which was made at %s",
                         tarn_time_label_of(micros).text, path, tarn_time_label_of(millis * 1000).text);
    if (micros / 1000 == millis) return TARN_OK;
    return tarn_fail(err, TARN_INVALID, "DELTA_TIMESTAMP_GREATER_THAN_COMMIT",
                     "%s is in the future; the latest version of %s was made at %s",
                     tarn_time_label_of(micros).text, path, tarn_time_label_of(millis * 1000).text);
}

tarn_status tarn_history_walk(const tarn_env *env, const char *root, uint64_t limit,
                              tarn_history_visitor visit, void *context, tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena arena = {.budget = env->budget};
    SCOPED(info_reader_done) info_reader reader = {.reader.env = env};
    tarn_log_listing listing;
    TRY(tarn_log_list(env, root, 0, &arena, &listing, err));
    for (size_t i = listing.count; i-- > 0 && limit;) {
        if (listing.items[i].kind != TARN_LOG_COMMIT) continue;
        const tarn_json *info;
        int64_t millis;
        tarn_status status = read_info(&reader, root, listing.items[i].version, &info, &millis, err);
        if (status) return status == TARN_NOT_FOUND ? TARN_OK : status; /* cleaned up since the listing */
        TRY(visit(context, listing.items[i].version, millis, info, err));
        limit--;
    }
    return TARN_OK;
}
