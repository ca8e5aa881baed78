/* Works out, from the table and the options, what the sink's operator is to do. */
#include "commands/table_sink.h"

#include "commands/sink/operator.h"
#include "commands/sink/parts.h"

#define BLOOM_COLUMNS_PROPERTY "tarn.bloomFilterColumns"
#define CODEC_PROPERTY "delta.parquet.compression.codec"
#define UNCUT_FILE_BYTES ((uint64_t)1 << 40)
#define SMALLEST_GROUP_BYTES ((uint64_t)64 << 10)

typedef struct {
    tarn_query *q;
    const tarn_plan *input;
    const tarn_metadata *metadata;
    tarn_sink_settings *settings;
    const tarn_type *file_schema;
    TARN_LIST(tarn_sort_column) order;
    TARN_LIST(tarn_parquet_sort_key) stored_order; /* as much of the order as the files' columns can state */
} sink_builder;

/* The place of an input column in the operator's rows, where it is added if need be. */
static tarn_status place_column(sink_builder *b, uint32_t source, uint32_t *place) {
    tarn_sink_settings *settings = b->settings;
    for (*place = 0; *place < settings->sources.count; ++*place)
        if (settings->sources.items[*place] == source) return TARN_OK;
    PUSH(settings->sources, &b->q->arena, b->q->err, source);
    PUSH(settings->types, &b->q->arena, b->q->err, b->input->columns.items[source].type);
    return TARN_OK;
}

static tarn_status place_file_columns(sink_builder *b) {
    tarn_query *q = b->q;
    const tarn_metadata *metadata = b->metadata;
    size_t stored = metadata->file_columns.count, count = stored + b->settings->request.is_change_file;
    tarn_field *fields;
    NEW(fields, count, &q->arena, q->err);
    for (size_t i = 0; i < count; i++) {
        uint32_t source = i < stored ? metadata->file_columns.items[i] : metadata->schema->field_count;
        fields[i] = i < stored ? metadata->file_schema->fields[i]
                               : (tarn_field){"_change_type", tarn_type_of(TARN_STRING)};
        PUSH(b->settings->sources, &q->arena, q->err, source);
        PUSH(b->settings->types, &q->arena, q->err, b->input->columns.items[source].type);
    }
    TRY_ALLOC(b->file_schema = tarn_type_nested(&q->arena, TARN_STRUCT, fields, count), q->err);
    return TARN_OK;
}

static tarn_status add_order(sink_builder *b, tarn_sort_column key) {
    TRY(place_column(b, key.column, &key.column));
    bool is_stored = key.column < b->file_schema->field_count &&
                     !tarn_type_is_nested(b->file_schema->fields[key.column].type);
    if (is_stored && b->stored_order.count + 1 == b->order.count)
        PUSH(b->stored_order, &b->q->arena, b->q->err,
             (tarn_parquet_sort_key){key.column, key.descending, key.nulls_first});
    PUSH(b->order, &b->q->arena, b->q->err, key);
    return TARN_OK;
}

static bool is_sorted(const tarn_plan *plan) {
    while (plan->kind == TARN_PLAN_PROJECT || plan->kind == TARN_PLAN_FILTER ||
           plan->kind == TARN_PLAN_LIMIT || plan->kind == TARN_PLAN_WITH)
        plan = plan->children[plan->child_count - 1];
    return plan->kind == TARN_PLAN_SORT;
}

/* Rows are ordered by destination, then by the wanted columns, then as the input had them. */
static tarn_status choose_order(sink_builder *b, const tarn_table_sink_options *options) {
    tarn_query *q = b->q;
    tarn_sink_settings *settings = b->settings;
    const tarn_bucketing *bucketing = &b->metadata->bucketing;
    PUSH(b->order, &q->arena, q->err, (tarn_sort_column){0});
    if (options->order.count) {
        settings->request.order = options->order_fingerprint;
        for (size_t i = 0; i < options->order.count; i++) TRY(add_order(b, options->order.items[i]));
    } else if (!options->change_files) {
        settings->request.order = bucketing->sort_fingerprint;
        for (size_t i = 0; i < bucketing->sort_columns.count; i++)
            TRY(add_order(b, (tarn_sort_column){bucketing->sort_columns.items[i], .nulls_first = true}));
    }
    settings->sorts = b->order.count > 1 || is_sorted(b->input);

    uint32_t id_column = (uint32_t)settings->sources.count;
    PUSH(settings->types, &q->arena, q->err, tarn_type_of(TARN_INT));
    PUSH(settings->types, &q->arena, q->err, tarn_type_of(TARN_INT));
    b->order.items[0].column = id_column;
    PUSH(b->order, &q->arena, q->err, (tarn_sort_column){id_column + 1});
    settings->ordering = (tarn_ordering){b->order.items, b->order.count, .parts_inputs = true};
    return TARN_OK;
}

/* The property is a wish that may outlive a column, so names that match none are passed over. */
static tarn_status find_bloom_columns(sink_builder *b, tarn_names *out) {
    const tarn_metadata *metadata = b->metadata;
    const char *names = tarn_properties_get(&metadata->properties, BLOOM_COLUMNS_PROPERTY);
    while (names && *(names += strspn(names, ", "))) {
        size_t length = strcspn(names, ",");
        while (names[length - 1] == ' ') length--;
        const char *name;
        TRY_ALLOC(name = tarn_arena_text(&b->q->arena, names, length), b->q->err);
        names += length;
        int column = tarn_type_find_field(metadata->schema, name);
        if (column < 0 || tarn_metadata_partition_place(metadata, (uint32_t)column) >= 0) continue;
        const tarn_field *field = &metadata->physical->fields[column];
        if (!tarn_type_is_nested(field->type)) PUSH(*out, &b->q->arena, b->q->err, field->name);
    }
    return TARN_OK;
}

static void release_layout(void *layout) {
    tarn_parquet_layout_free(layout);
}

static tarn_status make_layout(sink_builder *b) {
    tarn_query *q = b->q;
    tarn_sink_settings *settings = b->settings;
    const char *codec = tarn_properties_get(&b->metadata->properties, CODEC_PROPERTY);
    if (!codec) codec = q->settings->parquet_codec;
    settings->request.codec = codec ? codec : "snappy";
    tarn_names bloom_columns = {0};
    TRY(find_bloom_columns(b, &bloom_columns));
    int64_t group_rows = tarn_properties_integer(&b->metadata->properties, TARN_ROW_GROUP_ROWS, 0);
    tarn_parquet_write_options options = {
        .codec = codec,
        .group_rows = group_rows > 0 ? (size_t)MIN(MAX(group_rows, TARN_BATCH_ROWS), INT32_MAX) : 0,
        .group_bytes = MIN(MAX(settings->target_bytes, SMALLEST_GROUP_BYTES), TARN_DEFAULT_GROUP_BYTES),
        .bloom_columns = bloom_columns.items,
        .bloom_count = bloom_columns.count,
        .sorted_by = b->stored_order.items,
        .sorted_by_count = b->stored_order.count,
    };
    tarn_parquet_layout *layout;
    TRY(tarn_parquet_layout_new(&q->env, b->file_schema, &options, &layout, q->err));
    settings->layout = layout;
    return tarn_query_own(q, release_layout, layout);
}

tarn_status tarn_table_sink_plan(tarn_query *q, tarn_plan *input, tarn_transaction *txn,
                                 const tarn_table_sink_options *options, tarn_plan **out) {
    static const tarn_table_sink_options defaults;
    if (!options) options = &defaults;
    bool has_parts;
    TRY(tarn_add_part_column(q, &input, &has_parts));
    sink_builder b = {q, input, tarn_transaction_metadata(txn)};
    assert(input->columns.count >= b.metadata->schema->field_count + options->change_files);
    NEW(b.settings, 1, &q->arena, q->err);
    b.settings->txn = txn;
    b.settings->request.is_change_file = options->change_files;
    b.settings->target_bytes =
        options->target_file_bytes ? options->target_file_bytes : b.metadata->target_file_bytes;
    b.settings->has_parts = has_parts;
    if (has_parts) b.settings->target_bytes = UNCUT_FILE_BYTES;
    TRY(place_file_columns(&b));
    TRY(choose_order(&b, options));
    TRY(make_layout(&b));

    TRY_ALLOC(*out = tarn_plan_over(q, TARN_PLAN_CUSTOM, input), q->err);
    (*out)->custom.op = &tarn_table_sink_operator;
    (*out)->custom.state = b.settings;
    return TARN_OK;
}

tarn_status tarn_table_sink_copy(tarn_query *q, tarn_plan *sink, tarn_indexes *files) {
    tarn_sink_settings *settings = sink->custom.state;
    const tarn_snapshot *snapshot = settings->copies.snapshot = tarn_transaction_snapshot(settings->txn);
    tarn_indexes others = {0};
    for (size_t i = 0; i < files->count; i++) {
        bool copies = false;
        if (!settings->sorts)
            TRY(tarn_sink_can_copy(&q->env, settings->layout, snapshot, snapshot->files[files->items[i]],
                                   &copies, q->err));
        PUSH(*(copies ? &settings->copies.files : &others), &q->arena, q->err, files->items[i]);
    }
    *files = others;
    return TARN_OK;
}
