#include "core/pool.h"
#include "folder.h"
#include "scan/parquet/prune_files.h"

static void forget_footers(void *object) {
    tarn_planning_memory *memory = object;
    for (size_t i = 0; i < memory->footers.count; i++) tarn_parquet_free(memory->footers.items[i].reader);
}

static tarn_status explain(tarn_query *q, const tarn_plan *scan, tarn_buffer *out) {
    tarn_file_numbers left;
    TRY(tarn_plan_files(q, scan, &left));
    return tarn_buffer_printf(out, q->err, " files: %zu of %zu", left.count,
                              tarn_file_set_of(scan)->files.count);
}

/* Over `files`, or if that is NULL, over files 0 to `count`. */
static tarn_status new_file_set(tarn_query *q, const char *name, const uint32_t *files, size_t count,
                                tarn_file_set **out) {
    tarn_file_set *set;
    uint32_t *numbers;
    NEW(set, 1, &q->arena, q->err);
    NEW(set->memory, 1, &q->arena, q->err);
    NEW_RAW(numbers, count, &q->arena, q->err);
    for (size_t i = 0; i < count; i++) numbers[i] = files ? files[i] : (uint32_t)i;
    set->files = (tarn_file_numbers){numbers, count};
    set->relation = (tarn_relation){.scan = &tarn_parquet_scan_operator,
                                    .filters = true,
                                    .prunes_fields = true,
                                    .has_files = true,
                                    .estimate = tarn_file_set_estimate,
                                    .explain = explain};
    TRY_ALLOC(set->relation.name = tarn_arena_strdup(&q->arena, name), q->err);
    *out = set;
    return tarn_query_own(q, forget_footers, set->memory);
}

static tarn_status narrow_to_buckets(tarn_query *q, const tarn_relation *relation, uint32_t modulus,
                                     uint32_t first, uint32_t end, const tarn_relation **out) {
    const tarn_file_set *set = (const tarn_file_set *)relation;
    TARN_LIST(uint32_t) kept = {0};
    for (size_t i = 0; i < set->files.count; i++) {
        int32_t bucket = set->snapshot->files[set->files.items[i]]->bucket;
        if (bucket < 0 || (bucket % modulus >= first && bucket % modulus < end))
            PUSH(kept, &q->arena, q->err, set->files.items[i]);
    }
    static const uint32_t none;
    return tarn_delta_relation_of_files(q, set->snapshot, kept.count ? kept.items : &none, kept.count, out);
}

static void describe_buckets(tarn_file_set *set) {
    const tarn_bucketing *bucketing = &set->snapshot->metadata->bucketing;
    tarn_relation_buckets *buckets = &set->relation.buckets;
    *buckets = (tarn_relation_buckets){bucketing->count, bucketing->columns.count, bucketing->columns.items,
                                       .narrow = narrow_to_buckets};
    for (size_t i = 0; buckets->count && i < set->files.count; i++) {
        const tarn_data_file *file = set->snapshot->files[set->files.items[i]];
        buckets->bytes += file->size;
        if (file->bucket < 0) buckets->stray_bytes += file->size;
    }
}

tarn_status tarn_delta_relation_of_files(tarn_query *q, const tarn_snapshot *snapshot, const uint32_t *files,
                                         size_t count, const tarn_relation **out) {
    const tarn_metadata *metadata = snapshot->metadata;
    tarn_file_set *set;
    int32_t *places;
    TRY(new_file_set(q, snapshot->path, files, count, &set));
    NEW(places, metadata->schema->field_count, &q->arena, q->err);
    for (uint32_t i = 0; i < metadata->schema->field_count; i++)
        places[i] = tarn_metadata_partition_place(metadata, i);
    set->relation.schema = metadata->schema;
    set->snapshot = snapshot;
    set->stored_schema = metadata->physical;
    set->match = metadata->mapping == TARN_MAPPING_ID ? TARN_MATCH_BY_ID : TARN_MATCH_BY_NAME;
    set->partitions = snapshot->partitions;
    set->partition_places = places;
    describe_buckets(set);
    *out = &set->relation;
    return TARN_OK;
}

tarn_status tarn_delta_relation(tarn_query *q, const tarn_snapshot *snapshot, const tarn_relation **out) {
    return tarn_delta_relation_of_files(q, snapshot, NULL, snapshot->file_count, out);
}

/* ---- The schema of Parquet files ---- */

typedef TARN_LIST(tarn_field) field_list;

static tarn_status merge_flat(const tarn_type *known, const tarn_type *next, const char *name,
                              const tarn_type **out, tarn_error *err) {
    bool are_integers = tarn_type_is_integer(known) && tarn_type_is_integer(next);
    bool are_alike = known->id == next->id || (tarn_type_is_numeric(known) && tarn_type_is_numeric(next));
    if (are_integers || (are_alike && tarn_type_is_timestamp(known)))
        *out = next->id > known->id || next->nanos ? next : known;
    else if (are_alike && tarn_parquet_can_widen(next, known))
        *out = known;
    else if (are_alike && tarn_parquet_can_widen(known, next))
        *out = next;
    else
        return tarn_fail(err, TARN_INVALID, "CANNOT_MERGE_SCHEMAS",
                         "column `%s` is %s, but %s in an earlier file", name, tarn_type_name(next).text,
                         tarn_type_name(known).text);
    return TARN_OK;
}

/* A type that holds the values of both. As in Spark, every field may be null, whatever one file says. */
static tarn_status merge_types(tarn_arena *arena, const tarn_type *known, const tarn_type *next,
                               const char *name, const tarn_type **out, tarn_error *err) {
    *out = known->id == TARN_NULL ? next : known;
    if (next->id == TARN_NULL || (known->id == TARN_NULL && !tarn_type_is_nested(next))) return TARN_OK;
    if (known->id != TARN_NULL && (known->id != next->id || !tarn_type_is_nested(known)))
        return merge_flat(known, next, name, out, err);
    field_list fields = {0};
    for (uint32_t i = 0; i < known->field_count; i++) PUSH(fields, arena, err, known->fields[i]);
    for (uint32_t i = 0; i < next->field_count; i++) {
        const tarn_field *field = &next->fields[i];
        int place = known->id == TARN_NULL     ? -1
                    : known->id == TARN_STRUCT ? tarn_type_find_field(known, field->name)
                                               : (int)i;
        if (place < 0) {
            place = (int)fields.count;
            PUSH(fields, arena, err,
                 (tarn_field){tarn_arena_strdup(arena, field->name), tarn_type_of(TARN_NULL),
                              next->id == TARN_MAP && !i});
            TRY_ALLOC(fields.items[place].name, err);
        }
        TRY(merge_types(arena, fields.items[place].type, field->type,
                        next->id == TARN_STRUCT ? field->name : name, &fields.items[place].type, err));
    }
    TRY_ALLOC(*out = tarn_type_nested(arena, next->id, fields.items, fields.count), err);
    return TARN_OK;
}

#define FOOTERS_AT_ONCE 64

typedef struct {
    const tarn_file_set *set;
    const tarn_env *env;
    size_t first;
    tarn_parquet_reader *readers[FOOTERS_AT_ONCE];
} footer_round;

static void footer_round_done(footer_round *round) {
    for (size_t i = 0; i < FOOTERS_AT_ONCE; i++) tarn_parquet_free(round->readers[i]);
}

static tarn_status read_round_footer(void *context, size_t index, tarn_error *err) {
    footer_round *round = context;
    return tarn_file_set_read_footer(round->set, round->env, (uint32_t)(round->first + index),
                                     &round->readers[index], err);
}

typedef tarn_status (*schema_visitor)(tarn_query *q, const tarn_type *found, const tarn_type **known);

/* Visits the schemas that differ from `*known`, from file `first` on. */
static tarn_status visit_schemas(tarn_query *q, const tarn_file_set *set, size_t first, schema_visitor visit,
                                 const tarn_type **known) {
    for (size_t done = first; done < set->files.count; done += FOOTERS_AT_ONCE) {
        SCOPED(footer_round_done) footer_round round = {set, &q->env, done};
        size_t count = MIN(set->files.count - done, FOOTERS_AT_ONCE);
        TRY(tarn_check_cancel(&q->env, q->err));
        TRY(tarn_pool_run(q->env.pool, count, read_round_footer, &round, q->err));
        for (size_t i = 0; i < count; i++) {
            const tarn_type *found = tarn_parquet_metadata_of(round.readers[i])->schema;
            if (!tarn_type_equal(found, *known))
                TRY_IN(visit(q, found, known), q->err, "%s", set->listed.items[done + i].path);
        }
    }
    return TARN_OK;
}

static tarn_status merge_schema(tarn_query *q, const tarn_type *found, const tarn_type **known) {
    return merge_types(&q->arena, *known, found, "", known, q->err);
}

static tarn_status refuse_other_columns(tarn_query *q, const tarn_type *found, const tarn_type **known) {
    for (uint32_t i = 0; found->id == (*known)->id && i < found->field_count; i++) {
        int place = found->id == TARN_STRUCT ? tarn_type_find_field(*known, found->fields[i].name) : (int)i;
        if (place < 0)
            return tarn_fail(q->err, TARN_INVALID, "INCOMPATIBLE_DATA_FOR_TABLE",
                             "the schema lacks `%s`; add it, or load some columns with INSERT ... SELECT",
                             found->fields[i].name);
        const tarn_type *inner = (*known)->fields[place].type;
        TRY(refuse_other_columns(q, found->fields[i].type, &inner));
    }
    return TARN_OK;
}

static tarn_status infer_schema(tarn_query *q, const tarn_file_set *set, bool merge, const tarn_type **out) {
    if (!set->files.count)
        return tarn_fail(q->err, TARN_INVALID, "UNABLE_TO_INFER_SCHEMA",
                         "there are no Parquet files in %s to take a schema from", set->relation.name);
    TRY(tarn_file_set_learn_footers(q, set, (tarn_file_numbers){set->files.items, 1}));
    *out = tarn_type_of(TARN_NULL);
    TRY(merge_schema(q, tarn_parquet_metadata_of(tarn_file_set_known_footer(set, 0)->reader)->schema, out));
    return merge ? visit_schemas(q, set, 1, merge_schema, out) : TARN_OK;
}

/* A partition column takes the place of a stored one of its name. */
static tarn_status add_partition_columns(tarn_query *q, tarn_file_set *set, const tarn_type *stored,
                                         const tarn_type *partitions) {
    field_list fields = {0};
    int32_t *places;
    NEW(places, stored->field_count + partitions->field_count, &q->arena, q->err);
    for (uint32_t i = 0; i < stored->field_count; i++) {
        PUSH(fields, &q->arena, q->err, stored->fields[i]);
        places[i] = -1;
    }
    for (uint32_t i = 0; i < partitions->field_count; i++) {
        int namesake = tarn_type_find_field(stored, partitions->fields[i].name);
        places[namesake < 0 ? fields.count : (size_t)namesake] = (int32_t)i;
        if (namesake < 0)
            PUSH(fields, &q->arena, q->err, partitions->fields[i]);
        else
            fields.items[namesake].type = partitions->fields[i].type;
    }
    set->partition_places = places;
    TRY_ALLOC(set->stored_schema = set->relation.schema =
                  tarn_type_nested(&q->arena, TARN_STRUCT, fields.items, fields.count),
              q->err);
    return TARN_OK;
}

/* Only the log says which of a table's files and rows count. A file that is named outright may still be
 * read. */
static tarn_status refuse_table_files(tarn_query *q, const char *named, const tarn_listed_file *files,
                                      size_t count) {
    const char *checked = NULL;
    for (size_t i = 0; i < count && strcmp(files[i].path, named) != 0; i++) {
        size_t length = tarn_folder_above_partitions(files[i].path);
        if (checked && strlen(checked) == length && memcmp(checked, files[i].path, length) == 0) continue;
        bool is_table;
        const char *folder;
        TRY_ALLOC(checked = tarn_arena_text(&q->arena, files[i].path, length), q->err);
        TRY_ALLOC(folder = length ? tarn_arena_text(&q->arena, checked, MAX(length - 1, 1)) : ".", q->err);
        TRY(tarn_table_exists(&q->env, folder, &is_table, q->err));
        if (is_table)
            return tarn_fail(q->err, TARN_INVALID, "DELTA_INVALID_FORMAT",
                             "%s takes in files of a Delta table, whose folder also holds rows that it has "
                             "replaced or deleted; read delta.`%s`",
                             named, folder);
    }
    return TARN_OK;
}

tarn_status tarn_parquet_relation(tarn_query *q, const tarn_parquet_source *source,
                                  const tarn_relation **out) {
    tarn_file_list listed = {0};
    tarn_partitions partitions;
    tarn_file_set *set;
    for (size_t i = 0; i < source->path_count; i++) {
        size_t first = listed.count;
        TRY(tarn_list_files(q, source->paths[i], &listed));
        if (listed.count)
            TRY(refuse_table_files(q, source->paths[i], listed.items + first, listed.count - first));
    }
    TRY(tarn_discover_partitions(q, &listed, source->schema, &partitions));
    TRY(new_file_set(q, source->path_count ? source->paths[0] : "no paths", NULL, listed.count, &set));
    set->listed = listed;
    set->partitions = partitions.values;
    const tarn_type *stored = source->schema;
    if (!stored)
        TRY(infer_schema(q, set, source->merge_schemas || q->settings->merge_parquet_schemas, &stored));
    TRY(add_partition_columns(q, set, stored, partitions.schema));
    const tarn_type *whole = set->relation.schema;
    if (source->schema && source->needs_all_columns)
        TRY(visit_schemas(q, set, 0, refuse_other_columns, &whole));
    *out = &set->relation;
    return TARN_OK;
}
