#include "log/log_file.h"

#include <stdio.h>
#define XXH_STATIC_LINKING_ONLY
#include <xxhash.h>

#include "json_format.h"

#define CHUNK_BYTES ((size_t)1 << 20)
#define IDENTITY_BYTES 512

/* The checksum's 16 digits follow this, and cover all that follows them. */
#define CHECKSUM_LEAD "{\"commitInfo\":{\"tarnChecksum\":\""
#define CHECKSUM_START (sizeof CHECKSUM_LEAD - 1)
#define MOST_LEAD_DIFFERENCES 4
#define CHECKSUM_DIGITS 16
#define CHECKED_START (CHECKSUM_START + CHECKSUM_DIGITS)

typedef struct {
    char digits[CHECKSUM_DIGITS + 1];
} checksum_text;

static checksum_text format_checksum(uint64_t hash) {
    checksum_text text;
    snprintf(text.digits, sizeof text.digits, "%016" PRIx64, hash);
    return text;
}

char *tarn_commit_path(tarn_arena *arena, const char *root, int64_t version) {
    return tarn_arena_printf(arena, "%s/" TARN_LOG_FOLDER "/%020" PRId64 ".json", root, version);
}

tarn_status tarn_commit_begin(tarn_buffer *out, tarn_error *err) {
    out->size = 0;
    return tarn_buffer_append_text(out, CHECKSUM_LEAD "0000000000000000\"", err);
}

void tarn_commit_seal(tarn_buffer *commit) {
    uint64_t hash = XXH3_64bits(commit->data + CHECKED_START, commit->size - CHECKED_START);
    memcpy(commit->data + CHECKSUM_START, format_checksum(hash).digits, CHECKSUM_DIGITS);
}

void tarn_log_reader_done(tarn_log_reader *reader) {
    tarn_json_parser_freep(&reader->parser);
    tarn_buffer_done(&reader->text);
}

typedef struct {
    XXH3_state_t hash;
    tarn_log_reader *reader;
    tarn_action_filter filter;
    tarn_action_visitor visit;
    void *context;
    size_t line_number;
    bool has_checksum, has_action;
    checksum_text expected;
} line_walk;

static bool starts_with(const char *line, size_t length, const char *prefix) {
    return length >= strlen(prefix) && memcmp(line, prefix, strlen(prefix)) == 0;
}

static tarn_status visit_line(line_walk *walk, const char *line, size_t length, tarn_error *err) {
    while (length && (line[length - 1] == '\r' || line[length - 1] == ' ')) length--;
    if (!length) return TARN_OK;
    walk->has_action = true;
    if (walk->filter == TARN_SKIP_FILE_ACTIONS && line[length - 1] == '}' &&
        (starts_with(line, length, "{\"add\":{") || starts_with(line, length, "{\"remove\":{")))
        return TARN_OK;
    const tarn_json *json;
    tarn_status status = tarn_json_parse_padded(walk->reader->parser, line, length, &json, err);
    if (status == TARN_INVALID) {
        err->error_class = "CORRUPT_LOG";
        return TARN_CORRUPT;
    }
    TRY(status);
    if (json->kind != TARN_JSON_OBJECT)
        return tarn_fail(err, TARN_CORRUPT, "CORRUPT_LOG", "this is no action");
    TARN_JSON_EACH(action, json) {
        if (action->kind == TARN_JSON_OBJECT) TRY(walk->visit(walk->context, action, err));
    }
    return TARN_OK;
}

/* Visits the whole lines in the reader's text, and leaves the rest at its start. */
static tarn_status visit_lines(line_walk *walk, bool at_end, const char *path, tarn_error *err) {
    tarn_buffer *text = &walk->reader->text;
    const char *at = (const char *)text->data, *end = at + text->size;
    while (at < end) {
        const char *line_end = memchr(at, '\n', (size_t)(end - at));
        if (!line_end && !at_end) break;
        walk->line_number++;
        TRY_IN(visit_line(walk, at, (size_t)((line_end ? line_end : end) - at), err), err, "line %zu of %s",
               walk->line_number, path);
        at = line_end ? line_end + 1 : end;
    }
    text->size = (size_t)(end - at);
    memmove(text->data, at, text->size);
    return TARN_OK;
}

/* Damage to the lead itself must not pass the commit off as another engine's. */
static size_t lead_differences(const uint8_t *start) {
    size_t count = 0;
    for (size_t i = 0; i < CHECKSUM_START; i++) count += start[i] != CHECKSUM_LEAD[i];
    return count;
}

static void hash_chunk(line_walk *walk, bool is_first, const uint8_t *chunk, size_t size) {
    if (is_first && size >= CHECKED_START && lead_differences(chunk) <= MOST_LEAD_DIFFERENCES) {
        walk->has_checksum = true;
        if (!lead_differences(chunk)) memcpy(walk->expected.digits, chunk + CHECKSUM_START, CHECKSUM_DIGITS);
        XXH3_64bits_reset(&walk->hash);
        chunk += CHECKED_START;
        size -= CHECKED_START;
    }
    if (walk->has_checksum) XXH3_64bits_update(&walk->hash, chunk, size);
}

tarn_status tarn_log_read(tarn_log_reader *reader, const char *path, tarn_action_filter filter,
                          tarn_action_visitor visit, void *context, tarn_error *err) {
    const tarn_env *env = reader->env;
    SCOPED(tarn_file_closep) tarn_file *file = NULL;
    TRY(env->store->ops->open(env->store, path, &file, err));
    if (!reader->parser) TRY(tarn_json_parser_new(env->budget, &reader->parser, err));
    tarn_buffer *text = &reader->text;
    text->budget = env->budget;
    text->size = 0;
    line_walk walk = {.reader = reader, .filter = filter, .visit = visit, .context = context};
    for (uint64_t offset = 0; offset < file->size;) {
        size_t size = MIN(file->size - offset, MAX(CHUNK_BYTES, text->size));
        TRY(tarn_check_cancel(env, err));
        TRY(tarn_buffer_reserve(text, text->size + size, err));
        TRY(file->read(file, &(tarn_read){offset, size, text->data + text->size}, 1, err));
        hash_chunk(&walk, offset == 0, text->data + text->size, size);
        text->size += size;
        offset += size;
        if (offset == file->size && walk.has_checksum &&
            strcmp(format_checksum(XXH3_64bits_digest(&walk.hash)).digits, walk.expected.digits) != 0)
            return tarn_fail(err, TARN_CORRUPT, "CORRUPT_LOG",
                             "%s does not match its checksum: it is damaged or was edited", path);
        TRY(visit_lines(&walk, offset == file->size, path, err));
    }
    return walk.has_action ? TARN_OK : tarn_fail(err, TARN_CORRUPT, "CORRUPT_LOG", "%s is empty", path);
}

tarn_status tarn_log_file_identity(const tarn_env *env, const char *path, uint64_t *out, tarn_error *err) {
    SCOPED(tarn_file_closep) tarn_file *file = NULL;
    uint8_t start[IDENTITY_BYTES];
    TRY(env->store->ops->open(env->store, path, &file, err));
    size_t size = MIN(file->size, sizeof start);
    TRY(file->read(file, &(tarn_read){0, size, start}, 1, err));
    *out = XXH3_64bits_withSeed(start, size, file->size);
    return TARN_OK;
}

int64_t tarn_commit_info_millis(const tarn_json *commit_info) {
    int64_t millis = tarn_json_member_integer(commit_info, "inCommitTimestamp",
                                              tarn_json_member_integer(commit_info, "timestamp", 0));
    return millis > 0 && millis < INT64_MAX / 1000 ? millis : 0;
}
