#include "log/action.h"

#include "file_name.h"
#include "json_format.h"

static const char *const kind_names[] = {
    [TARN_ADD] = "add", [TARN_REMOVE] = "remove", [TARN_CHANGE_FILE] = "cdc"};

bool tarn_file_action_kind_of(const tarn_json *member, tarn_file_action_kind *out) {
    for (size_t kind = 0; member->kind == TARN_JSON_OBJECT && kind < COUNT_OF(kind_names); kind++) {
        *out = (tarn_file_action_kind)kind;
        if (tarn_json_key_is(member, kind_names[kind])) return true;
    }
    return false;
}

static tarn_status parse_deletions(tarn_arena *arena, const tarn_json *json,
                                   const tarn_deletion_descriptor **out, tarn_error *err) {
    const char *storage;
    tarn_deletion_descriptor *deletions;
    NEW(deletions, 1, arena, err);
    TRY(tarn_json_member_text(arena, json, "storageType", true, &storage, err));
    TRY(tarn_json_member_text(arena, json, "pathOrInlineDv", true, &deletions->text, err));
    int64_t offset = tarn_json_member_integer(json, "offset", -1);
    int64_t size = tarn_json_member_integer(json, "sizeInBytes", -1);
    deletions->cardinality = tarn_json_member_integer(json, "cardinality", -1);
    if (strlen(storage) != 1 || offset < -1 || offset > INT32_MAX || size < 0 || size > INT32_MAX ||
        deletions->cardinality < 0)
        return tarn_fail(err, TARN_CORRUPT, "CORRUPT_LOG", "a deletion vector's description is malformed");
    deletions->storage = *storage;
    deletions->offset = (int32_t)offset;
    deletions->size = (int32_t)size;
    *out = deletions;
    return TARN_OK;
}

tarn_status tarn_file_action_locate(tarn_arena *arena, const char *uri, size_t length,
                                    tarn_file_extras extras, tarn_file_action *action, tarn_error *err) {
    TRY(tarn_uri_decode(arena, uri, length, &action->file.path, err));
    if (!tarn_uri_is_canonical(uri, length)) TRY_ALLOC(extras.uri = tarn_arena_text(arena, uri, length), err);
    if (extras.uri || extras.deletions || extras.tags.count || extras.base_row_id >= 0 ||
        extras.row_commit_version >= 0 || extras.clustering_provider)
        TRY_ALLOC(action->file.extras = tarn_arena_copy(arena, &extras, 1, sizeof extras), err);
    return TARN_OK;
}

static tarn_status parse_member(tarn_arena *arena, const tarn_json *member, tarn_file_action *action,
                                tarn_file_extras *extras, tarn_error *err) {
    int64_t size;
    if (tarn_json_key_is(member, "size")) {
        if (tarn_json_int64(member, &size) && size > 0) action->file.size = (uint64_t)size;
    } else if (tarn_json_key_is(member, "modificationTime") ||
               tarn_json_key_is(member, "deletionTimestamp")) {
        tarn_json_int64(member, &action->file.modified_millis);
    } else if (tarn_json_key_is(member, "dataChange")) {
        action->data_change = member->kind != TARN_JSON_FALSE;
    } else if (tarn_json_key_is(member, "partitionValues") && member->kind == TARN_JSON_OBJECT) {
        action->partition_values = member->text;
        action->partition_length = member->length;
    } else if (tarn_json_key_is(member, "stats") && member->kind == TARN_JSON_STRING && member->length) {
        action->stats = member->text;
        action->stats_length = member->length;
    } else if (tarn_json_key_is(member, "deletionVector")) {
        return parse_deletions(arena, member, &extras->deletions, err);
    } else if (tarn_json_key_is(member, "tags")) {
        return tarn_properties_parse(arena, member, &extras->tags, err);
    } else if (tarn_json_key_is(member, "baseRowId")) {
        tarn_json_int64(member, &extras->base_row_id);
    } else if (tarn_json_key_is(member, "defaultRowCommitVersion")) {
        tarn_json_int64(member, &extras->row_commit_version);
    } else if (tarn_json_key_is(member, "clusteringProvider")) {
        TRY_ALLOC(extras->clustering_provider = tarn_arena_text(arena, member->text, member->length), err);
    }
    return TARN_OK;
}

tarn_status tarn_file_action_parse(tarn_arena *arena, tarn_file_action_kind kind, const tarn_json *json,
                                   tarn_file_action *out, tarn_error *err) {
    *out = (tarn_file_action){.kind = kind, .data_change = true};
    tarn_file_extras extras = {.base_row_id = -1, .row_commit_version = -1};
    TARN_JSON_EACH(member, json) {
        if (member->kind != TARN_JSON_NULL) TRY(parse_member(arena, member, out, &extras, err));
    }
    const tarn_json *path = tarn_json_get(json, "path");
    if (!tarn_json_is(path, TARN_JSON_STRING))
        return tarn_fail(err, TARN_CORRUPT, "CORRUPT_LOG", "an action `%s` has no path", kind_names[kind]);
    return tarn_file_action_locate(arena, path->text, path->length, extras, out, err);
}

static tarn_status keep_text(tarn_arena *arena, const char **text, tarn_error *err) {
    if (*text) TRY_ALLOC(*text = tarn_arena_strdup(arena, *text), err);
    return TARN_OK;
}

tarn_status tarn_data_file_keep(tarn_arena *arena, tarn_data_file *file, tarn_error *err) {
    TRY(keep_text(arena, &file->path, err));
    if (!file->extras) return TARN_OK;
    tarn_file_extras *extras;
    TRY_ALLOC(file->extras = extras = tarn_arena_copy(arena, file->extras, 1, sizeof *extras), err);
    TRY(keep_text(arena, &extras->uri, err));
    TRY(keep_text(arena, &extras->clustering_provider, err));
    TRY(tarn_properties_copy(arena, &extras->tags, &extras->tags, err));
    if (!extras->deletions) return TARN_OK;
    tarn_deletion_descriptor *deletions;
    TRY_ALLOC(extras->deletions = deletions = tarn_arena_copy(arena, extras->deletions, 1, sizeof *deletions),
              err);
    return keep_text(arena, &deletions->text, err);
}

const char *tarn_data_file_uri(tarn_arena *arena, const tarn_data_file *file) {
    return file->extras && file->extras->uri ? file->extras->uri : tarn_uri_encode(arena, file->path);
}

bool tarn_same_deletions(const tarn_data_file *a, const tarn_data_file *b) {
    const tarn_deletion_descriptor *x = tarn_data_file_deletions(a), *y = tarn_data_file_deletions(b);
    if (!x || !y) return x == y;
    return x->storage == y->storage && x->offset == y->offset && strcmp(x->text, y->text) == 0;
}

const char *tarn_data_file_key(tarn_arena *arena, const tarn_data_file *file) {
    const tarn_deletion_descriptor *deletions = tarn_data_file_deletions(file);
    if (!deletions) return tarn_arena_printf(arena, "-%s", file->path);
    return tarn_arena_printf(arena, "%" PRId32 " %c%s %s", deletions->offset, deletions->storage,
                             deletions->text, file->path);
}

static tarn_status write_extras(const tarn_file_extras *extras, bool is_add, tarn_buffer *out,
                                tarn_error *err) {
    const tarn_deletion_descriptor *deletions = extras->deletions;
    if (deletions) {
        TRY(tarn_json_format(out, err, ",\"deletionVector\":{\"storageType\":%.*s,\"pathOrInlineDv\":%s", 1,
                             &deletions->storage, deletions->text));
        if (deletions->offset >= 0)
            TRY(tarn_json_format(out, err, ",\"offset\":%" PRId64, (int64_t)deletions->offset));
        TRY(tarn_json_format(out, err, ",\"sizeInBytes\":%" PRId64 ",\"cardinality\":%" PRId64 "}",
                             (int64_t)deletions->size, deletions->cardinality));
    }
    if (extras->tags.count) {
        TRY(tarn_json_key(out, "tags", err));
        TRY(tarn_properties_write(&extras->tags, out, err));
    }
    if (extras->base_row_id >= 0)
        TRY(tarn_json_format(out, err, ",\"baseRowId\":%" PRId64, extras->base_row_id));
    if (extras->row_commit_version >= 0)
        TRY(tarn_json_format(out, err, ",\"defaultRowCommitVersion\":%" PRId64, extras->row_commit_version));
    if (is_add && extras->clustering_provider)
        TRY(tarn_json_format(out, err, ",\"clusteringProvider\":%s", extras->clustering_provider));
    return TARN_OK;
}

tarn_status tarn_file_action_write(tarn_arena *scratch, const tarn_file_action *action, tarn_buffer *out,
                                   tarn_error *err) {
    const tarn_data_file *file = &action->file;
    const char *uri;
    TRY_ALLOC(uri = tarn_data_file_uri(scratch, file), err);
    TRY(tarn_json_format(out, err, "{%s:{\"path\":%s", kind_names[action->kind], uri));
    if (action->partition_values) {
        TRY(tarn_json_key(out, "partitionValues", err));
        TRY(tarn_buffer_append(out, action->partition_values, action->partition_length, err));
        TRY(tarn_json_format(out, err, ",\"size\":%" PRId64, (int64_t)file->size));
    }
    if (action->kind == TARN_ADD)
        TRY(tarn_json_format(out, err, ",\"modificationTime\":%" PRId64, file->modified_millis));
    if (action->kind == TARN_REMOVE)
        TRY(tarn_json_format(out, err, ",\"deletionTimestamp\":%" PRId64 ",\"extendedFileMetadata\":%d",
                             file->modified_millis, action->partition_values != NULL));
    TRY(tarn_json_format(out, err, ",\"dataChange\":%d", action->data_change));
    if (action->stats)
        TRY(tarn_json_format(out, err, ",\"stats\":%.*s", (int)action->stats_length, action->stats));
    if (file->extras) TRY(write_extras(file->extras, action->kind == TARN_ADD, out, err));
    return tarn_json_format(out, err, "}}\n");
}

static tarn_status parse_names(tarn_arena *arena, const tarn_json *array, tarn_names *out, tarn_error *err) {
    *out = (tarn_names){0};
    TARN_JSON_EACH(item, array) {
        const char *name;
        TRY_ALLOC(name = tarn_arena_text(arena, item->text, item->length), err);
        PUSH(*out, arena, err, name);
    }
    return TARN_OK;
}

tarn_status tarn_names_write(const tarn_names *names, tarn_buffer *out, tarn_error *err) {
    TRY(tarn_json_format(out, err, "["));
    for (size_t i = 0; i < names->count; i++) {
        TRY(tarn_json_separate(out, err));
        TRY(tarn_json_format(out, err, "%s", names->items[i]));
    }
    return tarn_json_format(out, err, "]");
}

tarn_status tarn_metadata_parse(tarn_arena *arena, const tarn_json *json, tarn_metadata *out,
                                const char **schema_text, tarn_error *err) {
    *out = (tarn_metadata){.created_millis = tarn_json_member_integer(json, "createdTime", 0)};
    TRY(tarn_json_member_text(arena, json, "id", true, &out->id, err));
    TRY(tarn_json_member_text(arena, json, "name", false, &out->name, err));
    TRY(tarn_json_member_text(arena, json, "description", false, &out->description, err));
    TRY(tarn_json_member_text(arena, json, "schemaString", false, schema_text, err));
    TRY(parse_names(arena, tarn_json_get(json, "partitionColumns"), &out->partition_names, err));
    return tarn_properties_parse(arena, tarn_json_get(json, "configuration"), &out->properties, err);
}

tarn_status tarn_metadata_finish(tarn_arena *arena, const char *schema_text, tarn_metadata *metadata,
                                 tarn_error *err) {
    if (!schema_text) return tarn_fail(err, TARN_CORRUPT, "CORRUPT_LOG", "the metadata has no schema");
    SCOPED(tarn_json_parser_freep) tarn_json_parser *parser = NULL;
    const tarn_json *json;
    TRY(tarn_json_parser_new(arena->budget, &parser, err));
    TRY_IN(tarn_json_parse(parser, schema_text, strlen(schema_text), &json, err), err, "the schema");
    TRY(tarn_schema_parse(arena, json, &metadata->root, err));
    return tarn_metadata_resolve(arena, metadata, err);
}

tarn_status tarn_metadata_write(const tarn_metadata *metadata, tarn_buffer *out, tarn_error *err) {
    SCOPED(tarn_buffer_done) tarn_buffer schema = {.budget = out->budget};
    TRY(tarn_schema_write(&metadata->root, &schema, err));
    TRY(tarn_json_format(out, err, "{\"metaData\":{\"id\":%s", metadata->id));
    if (metadata->name) TRY(tarn_json_format(out, err, ",\"name\":%s", metadata->name));
    if (metadata->description) TRY(tarn_json_format(out, err, ",\"description\":%s", metadata->description));
    TRY(tarn_json_format(out, err,
                         ",\"format\":{\"provider\":\"parquet\",\"options\":{}},\"schemaString\":%s,"
                         "\"partitionColumns\":",
                         (const char *)schema.data));
    TRY(tarn_names_write(&metadata->partition_names, out, err));
    TRY(tarn_json_key(out, "configuration", err));
    TRY(tarn_properties_write(&metadata->properties, out, err));
    return tarn_json_format(out, err, ",\"createdTime\":%" PRId64 "}}\n", metadata->created_millis);
}

tarn_status tarn_protocol_parse(tarn_arena *arena, const tarn_json *json, tarn_protocol *out,
                                tarn_error *err) {
    int64_t reader = tarn_json_member_integer(json, "minReaderVersion", 0);
    int64_t writer = tarn_json_member_integer(json, "minWriterVersion", 0);
    *out = (tarn_protocol){(int32_t)MAX(MIN(reader, INT32_MAX), 0), (int32_t)MAX(MIN(writer, INT32_MAX), 0)};
    TRY(parse_names(arena, tarn_json_get(json, "readerFeatures"), &out->reader_features, err));
    return parse_names(arena, tarn_json_get(json, "writerFeatures"), &out->writer_features, err);
}

tarn_status tarn_protocol_write(const tarn_protocol *protocol, tarn_buffer *out, tarn_error *err) {
    TRY(tarn_json_format(out, err,
                         "{\"protocol\":{\"minReaderVersion\":%" PRId64 ",\"minWriterVersion\":%" PRId64,
                         (int64_t)protocol->reader_version, (int64_t)protocol->writer_version));
    if (protocol->reader_version >= 3) {
        TRY(tarn_json_key(out, "readerFeatures", err));
        TRY(tarn_names_write(&protocol->reader_features, out, err));
    }
    if (protocol->writer_version >= 7) {
        TRY(tarn_json_key(out, "writerFeatures", err));
        TRY(tarn_names_write(&protocol->writer_features, out, err));
    }
    return tarn_json_format(out, err, "}}\n");
}
