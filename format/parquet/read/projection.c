#include "parquet/read/projection.h"

typedef struct {
    tarn_parquet_projection *projection;
    tarn_field_match match;
    tarn_arena *arena;
    tarn_error *err;
} projector;

static bool is_same_field(const tarn_field *stored, const tarn_field *wanted, bool by_id) {
    return by_id ? stored->has_id && stored->id == wanted->id : !strcmp(stored->name, wanted->name);
}

/* Searches from `start` round, since fields are mostly wanted in their stored order. */
static int find_field(const projector *p, const tarn_type *stored, const tarn_field *wanted, size_t start) {
    bool by_id = p->match == TARN_MATCH_BY_ID && wanted->has_id;
    for (size_t i = 0; i < stored->field_count; i++) {
        size_t index = (start + i) % stored->field_count;
        if (is_same_field(&stored->fields[index], wanted, by_id)) return (int)index;
    }
    return by_id ? -1 : tarn_type_find_field(stored, wanted->name);
}

static tarn_status add_leaf(projector *p, uint32_t index, const tarn_type *type, uint8_t slot_definition) {
    const tarn_parquet_reader *reader = p->projection->reader;
    const tarn_parquet_leaf *leaf = &reader->metadata.leaves[index];
    PUSH(p->projection->leaves, p->arena, p->err,
         (tarn_projected_leaf){.index = index,
                               .slot_definition = slot_definition,
                               .conversion =
                                   tarn_conversion_of(leaf, type ? type : leaf->type, &reader->calendar)});
    return TARN_OK;
}

static tarn_status project_fields(projector *p, const tarn_stored_node *stored, const tarn_field *wanted,
                                  size_t count, uint8_t slot_definition, const tarn_projected_node **out);

static tarn_status project_nested(projector *p, const tarn_stored_node *stored, tarn_projected_node *node) {
    bool is_struct = node->type->id == TARN_STRUCT;
    uint8_t slot_definition = is_struct ? node->slot_definition : stored->definition + 1;
    TRY(project_fields(p, stored, node->type->fields, node->type->field_count, slot_definition,
                       &node->children));
    /* When no wanted field is stored, any leaf tells which values are null. */
    if (p->projection->leaves.count == node->first_leaf)
        TRY(add_leaf(p, stored->first_leaf, NULL, slot_definition));
    p->projection->leaves.items[node->first_leaf].keeps_levels = true;
    return TARN_OK;
}

static tarn_status project_value(projector *p, const tarn_stored_node *stored, const tarn_field *wanted,
                                 tarn_projected_node *node) {
    const tarn_type *from = stored->type, *to = wanted->type;
    if (from->id == TARN_NULL || to->id == TARN_NULL) return TARN_OK;
    if (tarn_type_is_nested(to) ? from->id != to->id : !tarn_parquet_can_widen(from, to))
        return tarn_fail(p->err, TARN_INVALID, "PARQUET_COLUMN_DATA_TYPE_MISMATCH",
                         "column `%s` is stored as %s, which cannot be read as %s", wanted->name,
                         tarn_type_name(from).text, tarn_type_name(to).text);
    node->stored = stored;
    return tarn_type_is_nested(to) ? project_nested(p, stored, node)
                                   : add_leaf(p, stored->first_leaf, to, node->slot_definition);
}

static tarn_status project_fields(projector *p, const tarn_stored_node *stored, const tarn_field *wanted,
                                  size_t count, uint8_t slot_definition, const tarn_projected_node **out) {
    tarn_projected_node *nodes;
    NEW(nodes, count, p->arena, p->err);
    size_t next = 0;
    for (size_t i = 0; i < count; i++) {
        tarn_projected_node *node = &nodes[i];
        node->type = wanted[i].type;
        node->slot_definition = slot_definition;
        node->first_leaf = (uint32_t)p->projection->leaves.count;
        int index = stored->type->id == TARN_STRUCT ? find_field(p, stored->type, &wanted[i], next) : (int)i;
        if (index >= 0) {
            TRY(project_value(p, &stored->children[index], &wanted[i], node));
            next = (size_t)index + 1;
        }
        node->end_leaf = (uint32_t)p->projection->leaves.count;
        for (uint32_t leaf = node->first_leaf; leaf < node->end_leaf; leaf++)
            node->has_lists |= p->projection->leaves.items[leaf].conversion.leaf->max_repetition > 0;
    }
    *out = nodes;
    return TARN_OK;
}

static bool has_field_ids(const tarn_field *fields, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (fields[i].has_id) return true;
    return false;
}

tarn_status tarn_parquet_project(const tarn_parquet_reader *reader, const tarn_field *wanted, size_t count,
                                 tarn_field_match match, tarn_arena *arena,
                                 const tarn_parquet_projection **out, tarn_error *err) {
    const tarn_type *schema = reader->metadata.schema;
    if (match == TARN_MATCH_BY_ID && has_field_ids(wanted, count) &&
        !has_field_ids(schema->fields, schema->field_count))
        return tarn_fail(err, TARN_INVALID, "MISSING_FIELD_IDS",
                         "columns are matched by field id, but %s has none", reader->path);
    projector p = {.match = match, .arena = arena, .err = err};
    NEW(p.projection, 1, arena, err);
    p.projection->reader = reader;
    p.projection->column_count = count;
    TRY_IN(project_fields(&p, &reader->schema.root, wanted, count, 0, &p.projection->columns), err, "%s",
           reader->path);
    *out = p.projection;
    return TARN_OK;
}

/* Stops early at a struct that reads as null, since its fields do too. */
static const tarn_projected_node *find_node(const tarn_parquet_projection *projection, size_t column,
                                            const uint32_t *fields, size_t depth) {
    assert(column < projection->column_count);
    const tarn_projected_node *node = &projection->columns[column];
    for (size_t i = 0; i < depth && node->stored; i++) {
        assert(node->type->id == TARN_STRUCT && fields[i] < node->type->field_count);
        node = &node->children[fields[i]];
    }
    return node;
}

const tarn_projected_node *tarn_projected_test_node(const tarn_parquet_projection *projection,
                                                    const tarn_predicate *test) {
    const tarn_projected_node *node = find_node(projection, test->column, test->fields, test->depth);
    return !node->stored || (!tarn_type_is_nested(node->type) && tarn_type_equal(node->type, test->type))
               ? node
               : NULL;
}

int tarn_parquet_projected_leaf(const tarn_parquet_projection *projection, size_t column,
                                const uint32_t *fields, size_t depth) {
    const tarn_projected_node *node = find_node(projection, column, fields, depth);
    return node->stored && !tarn_type_is_nested(node->type) ? (int)node->stored->first_leaf : -1;
}

static tarn_status node_bounds(const tarn_parquet_reader *reader, size_t row_group,
                               const tarn_projected_node *node, tarn_bounds *out, tarn_error *err) {
    uint64_t rows = reader->metadata.row_groups[row_group].rows;
    *out = (tarn_bounds){.has_rows = true, .rows = rows};
    if (!node->stored) {
        out->has_null_count = out->has_nan_count = true;
        out->null_count = rows;
    } else if (!tarn_type_is_nested(node->type)) {
        tarn_parquet_chunk chunk;
        TRY(tarn_parquet_chunk_of(reader, row_group, node->stored->first_leaf, &chunk, err));
        if (chunk.values == rows)
            *out = tarn_parquet_chunk_bounds(reader, &reader->metadata.leaves[node->stored->first_leaf],
                                             node->type, &chunk);
    }
    return TARN_OK;
}

tarn_status tarn_parquet_column_bounds(const tarn_parquet_projection *projection, size_t row_group,
                                       size_t column, tarn_bounds *out, tarn_error *err) {
    return node_bounds(projection->reader, row_group, &projection->columns[column], out, err);
}

typedef struct {
    const tarn_parquet_projection *projection;
    size_t row_group;
} row_group_place;

/* Damaged metadata prunes nothing here, and fails the read that follows. */
static bool test_may_match(void *context, const tarn_predicate *test) {
    const row_group_place *place = context;
    const tarn_projected_node *node = tarn_projected_test_node(place->projection, test);
    tarn_bounds bounds;
    tarn_error ignored;
    return !node || node_bounds(place->projection->reader, place->row_group, node, &bounds, &ignored) ||
           tarn_bounds_may_match(&bounds, test);
}

bool tarn_parquet_may_match(const tarn_parquet_projection *projection, size_t row_group,
                            const tarn_predicate *predicate) {
    return tarn_predicate_may_match(predicate, test_may_match, &(row_group_place){projection, row_group});
}
