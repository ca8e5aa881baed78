#include "parquet/write/layout.h"

#include "core/pool.h"
#include "parquet/codec.h"

#define DEFAULT_GROUP_ROWS ((size_t)1 << 18)
#define SMALLEST_GROUP_BYTES ((size_t)256 << 10)
#define DEFAULT_PAGE_ROWS ((size_t)1 << 14)
#define DEFAULT_PAGE_BYTES ((size_t)1 << 20)
#define LARGEST_PAGE_SETTING ((size_t)1 << 28)
#define MAX_PRECISION_32 9

/* A SchemaElement of parquet.thrift. */
typedef struct {
    const tarn_field *field;
    const char *name;
    tarn_repetition repetition;
    bool is_root;
    uint32_t children;
    const tarn_leaf_layout *leaf;
    tarn_converted_type converted;
    tarn_logical_type logical;
} element;

typedef struct {
    tarn_parquet_layout *layout;
    tarn_thrift_writer thrift;
    tarn_leaf_step steps[TARN_MAX_TYPE_DEPTH + 1];
    tarn_error *err;
} schema_walk;

static void write_logical_type(tarn_thrift_writer *w, tarn_logical_type logical, const tarn_type *type) {
    tarn_thrift_begin_struct(w, 10);
    tarn_thrift_begin_struct(w, logical);
    if (logical == TARN_LOGICAL_DECIMAL) {
        tarn_thrift_write_i32(w, 1, type->scale);
        tarn_thrift_write_i32(w, 2, type->precision);
    } else if (logical == TARN_LOGICAL_INTEGER) {
        tarn_thrift_write_byte(w, 1, (int8_t)(8 * tarn_type_width(type)));
        tarn_thrift_write_bool(w, 2, true);
    } else if (logical == TARN_LOGICAL_TIME || logical == TARN_LOGICAL_TIMESTAMP) {
        tarn_thrift_write_bool(w, 1, type->id == TARN_TIMESTAMP);
        tarn_thrift_write_choice(w, 2,
                                 type->nanos || type->id == TARN_TIME ? TARN_UNIT_NANOS : TARN_UNIT_MICROS);
    }
    tarn_thrift_end_struct(w);
    tarn_thrift_end_struct(w);
}

static void write_element(schema_walk *walk, const element *e) {
    tarn_thrift_writer *w = &walk->thrift;
    walk->layout->element_count++;
    tarn_thrift_begin_struct(w, TARN_THRIFT_BARE);
    if (e->leaf) tarn_thrift_write_i32(w, 1, e->leaf->physical);
    if (e->leaf && e->leaf->physical == TARN_PHYSICAL_FIXED) tarn_thrift_write_i32(w, 2, e->leaf->width);
    if (!e->is_root) tarn_thrift_write_i32(w, 3, e->repetition);
    tarn_thrift_write_text(w, 4, e->name);
    if (!e->leaf) tarn_thrift_write_i32(w, 5, (int32_t)e->children);
    if (e->converted != TARN_CONVERTED_NONE) tarn_thrift_write_i32(w, 6, e->converted);
    if (e->logical == TARN_LOGICAL_DECIMAL) {
        tarn_thrift_write_i32(w, 7, e->field->type->scale);
        tarn_thrift_write_i32(w, 8, e->field->type->precision);
    }
    if (e->field && e->field->has_id) tarn_thrift_write_i32(w, 9, e->field->id);
    if (e->logical) write_logical_type(w, e->logical, e->field->type);
    tarn_thrift_end_struct(w);
}

static void annotate(element *e, tarn_converted_type converted, tarn_logical_type logical) {
    e->converted = converted;
    e->logical = logical;
}

static void annotate_type(element *e, const tarn_type *type) {
    switch (type->id) {
    case TARN_NULL: annotate(e, TARN_CONVERTED_NONE, TARN_LOGICAL_NULL); break;
    case TARN_TINYINT: annotate(e, TARN_CONVERTED_INT_8, TARN_LOGICAL_INTEGER); break;
    case TARN_SMALLINT: annotate(e, TARN_CONVERTED_INT_16, TARN_LOGICAL_INTEGER); break;
    case TARN_DECIMAL: annotate(e, TARN_CONVERTED_DECIMAL, TARN_LOGICAL_DECIMAL); break;
    case TARN_STRING: annotate(e, TARN_CONVERTED_UTF8, TARN_LOGICAL_STRING); break;
    case TARN_DATE: annotate(e, TARN_CONVERTED_DATE, TARN_LOGICAL_DATE); break;
    case TARN_TIME: annotate(e, TARN_CONVERTED_NONE, TARN_LOGICAL_TIME); break;
    case TARN_TIMESTAMP:
    case TARN_TIMESTAMP_NTZ: {
        bool has_old_name = type->id == TARN_TIMESTAMP && !type->nanos;
        annotate(e, has_old_name ? TARN_CONVERTED_TIMESTAMP_MICROS : TARN_CONVERTED_NONE,
                 TARN_LOGICAL_TIMESTAMP);
        break;
    }
    case TARN_ARRAY: annotate(e, TARN_CONVERTED_LIST, TARN_LOGICAL_LIST); break;
    case TARN_MAP: annotate(e, TARN_CONVERTED_MAP, TARN_LOGICAL_MAP); break;
    default: annotate(e, TARN_CONVERTED_NONE, TARN_LOGICAL_NONE);
    }
}

static uint8_t decimal_bytes(int precision) {
    uint8_t bytes = sizeof(int64_t);
    while (bytes < sizeof(tarn_i128) && tarn_powers_of_ten[precision] > (tarn_i128)1 << (8 * bytes - 1))
        bytes++;
    return bytes;
}

static tarn_leaf_layout leaf_of(const tarn_type *type) {
    tarn_leaf_layout leaf = {.type = type, .physical = TARN_PHYSICAL_INT32, .width = sizeof(int32_t)};
    if (type->id == TARN_DECIMAL && type->precision <= MAX_PRECISION_32) return leaf;
    if (type->id == TARN_BOOLEAN)
        return (tarn_leaf_layout){type, .physical = TARN_PHYSICAL_BOOLEAN, .width = 1};
    switch (tarn_type_storage(type)) {
    case TARN_I64: return (tarn_leaf_layout){type, .physical = TARN_PHYSICAL_INT64, .width = sizeof(int64_t)};
    case TARN_F32: return (tarn_leaf_layout){type, .physical = TARN_PHYSICAL_FLOAT, .width = sizeof(float)};
    case TARN_F64: return (tarn_leaf_layout){type, .physical = TARN_PHYSICAL_DOUBLE, .width = sizeof(double)};
    case TARN_VIEWS: return (tarn_leaf_layout){type, .physical = TARN_PHYSICAL_BYTE_ARRAY};
    case TARN_I128:
        return (tarn_leaf_layout){type, .physical = TARN_PHYSICAL_FIXED,
                                  .width = decimal_bytes(type->precision)};
    default: return leaf;
    }
}

static tarn_status add_leaf(schema_walk *walk, element *e, const char *path, uint32_t step_count) {
    tarn_parquet_layout *layout = walk->layout;
    tarn_leaf_layout leaf = leaf_of(e->field->type);
    unsigned definition = 0;
    for (const tarn_leaf_step *step = walk->steps; step < walk->steps + step_count; step++) {
        definition += step->optional + step->repeats;
        leaf.max_repetition += step->repeats;
    }
    if (definition > UINT8_MAX)
        return tarn_fail(walk->err, TARN_UNSUPPORTED, "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
                         "column `%s` is nested too deeply to be written", walk->steps[0].name);
    leaf.max_definition = (uint8_t)definition;
    leaf.path = path;
    leaf.step_count = step_count;
    TRY_ALLOC(leaf.steps = tarn_arena_copy(&layout->arena, walk->steps, step_count, sizeof *walk->steps),
              walk->err);
    e->leaf = &leaf;
    write_element(walk, e);
    e->leaf = NULL;
    PUSH(layout->leaves, &layout->arena, walk->err, leaf);
    return TARN_OK;
}

static tarn_status check_storable(const tarn_type *type, const char *path, uint32_t depth, tarn_error *err) {
    bool is_interval = type->id == TARN_YEAR_MONTH || type->id == TARN_DAY_TIME || type->id == TARN_INTERVAL;
    if (is_interval || (type->id == TARN_STRUCT && !type->field_count) || depth > TARN_MAX_TYPE_DEPTH)
        return tarn_fail(err, TARN_UNSUPPORTED, "UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE",
                         "Parquet cannot hold column `%s` of type %s; cast it to another type", path,
                         tarn_type_name(type).text);
    return TARN_OK;
}

static tarn_leaf_step step_into(const tarn_type *parent, uint32_t index) {
    const tarn_field *field = &parent->fields[index];
    tarn_type_id id = field->type->id;
    bool is_key = parent->id == TARN_MAP && index == 0;
    const char *name = parent->id == TARN_STRUCT  ? field->name
                       : parent->id == TARN_ARRAY ? "element"
                                                  : "value";
    return (tarn_leaf_step){.field = index,
                            .optional = !is_key && (!field->not_null || id == TARN_NULL),
                            .repeats = id == TARN_ARRAY || id == TARN_MAP,
                            .name = is_key ? "key" : name,
                            .repeated_name = id == TARN_MAP ? "key_value" : "list"};
}

/* `prefix` is the parent's path and a dot, or empty. */
static tarn_status add_fields(schema_walk *walk, const tarn_type *parent, const char *prefix,
                              uint32_t depth) {
    tarn_arena *arena = &walk->layout->arena;
    for (uint32_t i = 0; i < parent->field_count; i++) {
        const tarn_type *type = parent->fields[i].type;
        tarn_leaf_step step = step_into(parent, i);
        const char *path;
        TRY_ALLOC(path = tarn_arena_printf(arena, "%s%s", prefix, step.name), walk->err);
        TRY(check_storable(type, path, depth, walk->err));
        walk->steps[depth] = step;

        element e = {&parent->fields[i], step.name, step.optional ? TARN_OPTIONAL : TARN_REQUIRED,
                     .children = step.repeats ? 1 : type->field_count};
        annotate_type(&e, type);
        if (!tarn_type_is_nested(type)) {
            TRY(add_leaf(walk, &e, path, depth + 1));
            continue;
        }
        write_element(walk, &e);
        if (step.repeats) {
            write_element(walk, &(element){NULL, step.repeated_name, TARN_REPEATED,
                                           .children = type->field_count, .converted = TARN_CONVERTED_NONE});
            TRY_ALLOC(path = tarn_arena_printf(arena, "%s.%s", path, step.repeated_name), walk->err);
        }
        TRY_ALLOC(path = tarn_arena_printf(arena, "%s.", path), walk->err);
        TRY(add_fields(walk, type, path, depth + 1));
    }
    return TARN_OK;
}

static tarn_status map_schema(tarn_parquet_layout *layout, tarn_error *err) {
    const tarn_type *schema = layout->schema;
    if (schema->id != TARN_STRUCT || !schema->field_count)
        return tarn_fail(err, TARN_INVALID, "EMPTY_SCHEMA_NOT_SUPPORTED_FOR_DATASOURCE",
                         "a Parquet file needs at least one column");
    schema_walk walk = {layout, {.out = &layout->elements, .err = err}, .err = err};
    write_element(&walk, &(element){.name = "schema",
                                    .is_root = true,
                                    .children = schema->field_count,
                                    .converted = TARN_CONVERTED_NONE});
    TRY(add_fields(&walk, schema, "", 0));
    return walk.thrift.status;
}

static tarn_status request_bloom_filter(tarn_parquet_layout *layout, const char *path, tarn_error *err) {
    for (size_t i = 0; i < layout->leaves.count; i++) {
        tarn_leaf_layout *leaf = &layout->leaves.items[i];
        if (strcmp(leaf->path, path) != 0) continue;
        leaf->bloom = leaf->physical != TARN_PHYSICAL_BOOLEAN;
        return TARN_OK;
    }
    return tarn_fail(err, TARN_INVALID, "UNRESOLVED_COLUMN", "there is no column `%s` to give a Bloom filter",
                     path);
}

static tarn_status encode_sort_order(tarn_parquet_layout *layout, const tarn_parquet_sort_key *keys,
                                     size_t count, tarn_error *err) {
    tarn_thrift_writer w = {.out = &layout->sorting_columns, .err = err};
    if (count) tarn_thrift_write_list(&w, TARN_THRIFT_BARE, TARN_THRIFT_STRUCT, count);
    for (const tarn_parquet_sort_key *key = keys; count--; key++) {
        if (key->column >= layout->schema->field_count ||
            tarn_type_is_nested(layout->schema->fields[key->column].type))
            return tarn_fail(err, TARN_INVALID, "INVALID_OPTION", "sort column %u is no flat column",
                             key->column);
        int32_t leaf = 0;
        while (layout->leaves.items[leaf].steps[0].field != key->column) leaf++;
        tarn_thrift_begin_struct(&w, TARN_THRIFT_BARE);
        tarn_thrift_write_i32(&w, 1, leaf);
        tarn_thrift_write_bool(&w, 2, key->descending);
        tarn_thrift_write_bool(&w, 3, key->nulls_first);
        tarn_thrift_end_struct(&w);
    }
    return w.status;
}

static size_t setting_or(size_t setting, size_t otherwise) {
    return setting ? setting : otherwise;
}

static tarn_status apply_options(tarn_parquet_layout *layout, const tarn_parquet_write_options *given,
                                 tarn_error *err) {
    layout->codec = TARN_CODEC_SNAPPY;
    if (given->codec && !tarn_codec_from_name(given->codec, &layout->codec))
        return tarn_fail(err, TARN_INVALID, "CODEC_NOT_AVAILABLE",
                         "there is no codec \"%s\"; use snappy, zstd, gzip, brotli, lz4 or none",
                         given->codec);
    /* Many readers cannot tell the framings of the older LZ4 apart. */
    if (layout->codec == TARN_CODEC_LZ4_HADOOP) layout->codec = TARN_CODEC_LZ4_RAW;

    /* Each thread may hold a group, in buffers with room to grow, beside the rest of the work. */
    size_t affordable = layout->env.budget->limit / 12 / tarn_pool_threads(layout->env.pool);
    layout->options = (tarn_parquet_write_options){
        .level = given->level,
        .group_rows = setting_or(given->group_rows, DEFAULT_GROUP_ROWS),
        .group_bytes = MIN(setting_or(given->group_bytes, TARN_DEFAULT_GROUP_BYTES),
                           MAX(affordable, SMALLEST_GROUP_BYTES)),
        .page_rows = MIN(setting_or(given->page_rows, DEFAULT_PAGE_ROWS), LARGEST_PAGE_SETTING),
        .page_bytes = MIN(setting_or(given->page_bytes, DEFAULT_PAGE_BYTES), LARGEST_PAGE_SETTING),
        .plain_encodings = given->plain_encodings,
        .pages_v2 = given->pages_v2,
    };
    for (size_t i = 0; i < given->bloom_count; i++)
        TRY(request_bloom_filter(layout, given->bloom_columns[i], err));
    return encode_sort_order(layout, given->sorted_by, given->sorted_by_count, err);
}

tarn_status tarn_parquet_layout_new(const tarn_env *env, const tarn_type *schema,
                                    const tarn_parquet_write_options *options, tarn_parquet_layout **out,
                                    tarn_error *err) {
    SCOPED(tarn_parquet_layout_freep)
    tarn_parquet_layout *layout = tarn_object_alloc(env->budget, sizeof *layout);
    TRY_ALLOC(layout, err);
    layout->env = *env;
    layout->arena.budget = layout->elements.budget = layout->sorting_columns.budget = env->budget;
    TRY_ALLOC(layout->schema = tarn_type_copy(&layout->arena, schema), err);
    TRY(map_schema(layout, err));
    TRY(apply_options(layout, options ? options : &(tarn_parquet_write_options){0}, err));
    *out = TAKE(layout);
    return TARN_OK;
}

void tarn_parquet_layout_free(tarn_parquet_layout *layout) {
    if (!layout) return;
    tarn_arena_done(&layout->arena);
    tarn_buffer_done(&layout->elements);
    tarn_buffer_done(&layout->sorting_columns);
    tarn_object_free(layout);
}

const tarn_parquet_write_options *tarn_parquet_layout_options(const tarn_parquet_layout *layout) {
    return &layout->options;
}
