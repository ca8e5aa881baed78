#include "excerpt.h"

#include "json_format.h"
#include "log/state.h"

tarn_status tarn_excerpt_write(const tarn_snapshot *snapshot, const uint32_t *files, size_t count,
                               tarn_buffer *out, tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena scratch = {.budget = out->budget};
    SCOPED(tarn_stats_cache_done) tarn_stats_cache cache = {.text.budget = out->budget};
    TRY(tarn_json_format(out, err,
                         "{\"table\":{\"path\":%s,\"version\":%" PRId64 ",\"files\":%" PRId64 "}}\n",
                         snapshot->path, snapshot->version, (int64_t)count));
    TRY(tarn_protocol_write(snapshot->protocol, out, err));
    TRY(tarn_metadata_write(snapshot->metadata, out, err));
    for (size_t i = 0; i < count; i++) {
        tarn_file_action action;
        tarn_arena_reset(&scratch);
        TRY(tarn_file_set_action(&snapshot->state->files, snapshot->files[files[i]], TARN_ADD, &cache,
                                 &action, err));
        TRY(tarn_file_action_write(&scratch, &action, out, err));
    }
    return TARN_OK;
}

void tarn_ticket_reader_done(tarn_ticket_reader *reader) {
    tarn_json_parser_freep(&reader->parser);
}

tarn_status tarn_ticket_fail(tarn_error *err) {
    return tarn_fail(err, TARN_INVALID, "INVALID_TICKET",
                     "a split, job or task's result is cut short, changed, or of another kind");
}

tarn_status tarn_ticket_next(tarn_ticket_reader *reader, const char *key, const tarn_json **out,
                             tarn_error *err) {
    const char *end = strchr(reader->text, '\n');
    const tarn_json *line;
    if (!end) return tarn_ticket_fail(err);
    if (!reader->parser) TRY(tarn_json_parser_new(reader->env->budget, &reader->parser, err));
    tarn_status status =
        tarn_json_parse(reader->parser, reader->text, (size_t)(end - reader->text), &line, err);
    if (status == TARN_NO_MEMORY) return status;
    if (status || line->kind != TARN_JSON_OBJECT || line->span < 2) return tarn_ticket_fail(err);
    reader->text = end + 1;
    *out = line + 1;
    return !key || tarn_json_key_is(*out, key) ? TARN_OK : tarn_ticket_fail(err);
}

static tarn_status read_head(tarn_ticket_reader *reader, tarn_arena *arena, tarn_snapshot *out,
                             tarn_error *err) {
    const tarn_json *json;
    const char *schema_text;
    tarn_protocol *protocol;
    tarn_metadata *metadata;
    NEW(protocol, 1, arena, err);
    NEW(metadata, 1, arena, err);
    out->protocol = protocol;
    out->metadata = metadata;
    TRY(tarn_ticket_next(reader, "protocol", &json, err));
    TRY(tarn_protocol_parse(arena, json, protocol, err));
    TRY(tarn_protocol_check_read(protocol, err));
    TRY(tarn_ticket_next(reader, "metaData", &json, err));
    TRY(tarn_metadata_parse(arena, json, metadata, &schema_text, err));
    return tarn_metadata_finish(arena, schema_text, metadata, err);
}

tarn_status tarn_excerpt_read(tarn_ticket_reader *reader, tarn_arena *arena, tarn_snapshot **out,
                              tarn_error *err) {
    SCOPED(tarn_arena_done) tarn_arena scratch = {.budget = arena->budget};
    SCOPED(tarn_snapshot_releasep) tarn_snapshot *view = NULL;
    const tarn_json *json;
    TRY(tarn_ticket_next(reader, "table", &json, err));
    tarn_snapshot head = {.version = tarn_json_member_integer(json, "version", -1)};
    int64_t count = tarn_json_member_integer(json, "files", 0);
    TRY(tarn_json_member_text(arena, json, "path", true, &head.path, err));
    TRY(read_head(reader, arena, &head, err));
    TRY(tarn_view_new(reader->env, &head, head.metadata, &view, err));
    for (int64_t i = 0; i < count; i++) {
        tarn_file_action action;
        tarn_arena_reset(&scratch);
        TRY(tarn_ticket_next(reader, "add", &json, err));
        TRY(tarn_file_action_parse(&scratch, TARN_ADD, json, &action, err));
        TRY(tarn_view_add_action(view, action, NULL, err));
    }
    *out = TAKE(view);
    return TARN_OK;
}
