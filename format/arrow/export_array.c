/* The memory of Arrow arrays: while they are built, and after they are handed over. */
#include <stdlib.h>

#include "arrow/builder.h"

#define ALIGNMENT 64
#define SPARE_SHARE 16 /* text and lists are expected to vary by one part in so many */

struct tarn_arrow_builder {
    tarn_arena arena, scratch;
    tarn_arrow_node root;
    tarn_buffer block;
};

/* Everything of one exported tree. A consumer may move children out and release them one by one, at a time of
 * its own; the last release frees all. */
typedef struct {
    atomic_size_t references;
    tarn_budget budget; /* so that the buffers outlive the builder's */
    tarn_arena arena;
    TARN_LIST(tarn_buffer) buffers;
} exported_tree;

tarn_status tarn_arrow_buffer_grow(tarn_arrow_buffer *buffer, size_t capacity, tarn_error *err) {
    bool is_in_block = buffer->data != buffer->own.data;
    TRY(tarn_buffer_reserve(&buffer->own, capacity, err));
    if (is_in_block) memcpy(buffer->own.data, buffer->data, buffer->size);
    buffer->data = buffer->own.data;
    buffer->capacity = buffer->own.capacity;
    return TARN_OK;
}

static tarn_status init_node(tarn_arrow_node *node, const tarn_type *type, bool is_entries, tarn_arena *arena,
                             tarn_error *err) {
    bool is_map = type->id == TARN_MAP && !is_entries;
    node->type = is_entries ? NULL : type;
    for (size_t i = 0; i < TARN_ARROW_BUFFERS; i++) node->buffers[i].own.budget = arena->budget;
    size_t count = is_map ? 1 : type->field_count;
    NEW(node->children, count, arena, err);
    node->child_count = count;
    for (size_t i = 0; i < count; i++)
        TRY(init_node(&node->children[i], is_map ? type : type->fields[i].type, is_map, arena, err));
    return TARN_OK;
}

static void clear_node(tarn_arrow_node *node) {
    node->length = node->null_count = 0;
    for (size_t i = 0; i < TARN_ARROW_BUFFERS; i++) {
        tarn_buffer_done(&node->buffers[i].own);
        node->buffers[i] = (tarn_arrow_buffer){.own = node->buffers[i].own};
    }
    for (size_t i = 0; i < node->child_count; i++) clear_node(&node->children[i]);
}

tarn_status tarn_arrow_builder_new(tarn_budget *budget, const tarn_type *schema, tarn_arrow_builder **out,
                                   tarn_error *err) {
    tarn_arrow_builder *builder;
    TRY_ALLOC(builder = tarn_object_alloc(budget, sizeof *builder), err);
    builder->arena.budget = builder->scratch.budget = builder->block.budget = budget;
    tarn_status status = init_node(&builder->root, schema, false, &builder->arena, err);
    if (status)
        tarn_arrow_builder_free(builder);
    else
        *out = builder;
    return status;
}

void tarn_arrow_builder_free(tarn_arrow_builder *builder) {
    if (!builder) return;
    clear_node(&builder->root);
    tarn_buffer_done(&builder->block);
    tarn_arena_done(&builder->scratch);
    tarn_arena_done(&builder->arena);
    tarn_object_free(builder);
}

tarn_status tarn_arrow_builder_append(tarn_arrow_builder *builder, const tarn_batch *batch, tarn_error *err) {
    tarn_arrow_node *root = &builder->root;
    for (size_t i = 0; i < root->child_count; i++) {
        tarn_arena_reset(&builder->scratch);
        TRY_IN(tarn_arrow_node_append(&root->children[i], &batch->columns[i], batch->rows, &builder->scratch,
                                      err),
               err, "column `%s`", root->type->fields[i].name);
    }
    root->length += batch->rows;
    return TARN_OK;
}

/* Adds up the places of the node's buffers, each `scale` times its size; with a `block`, moves them there. */
static void place_buffers(tarn_arrow_node *node, double scale, bool varies, uint8_t *block, size_t *used) {
    for (size_t i = 0; i < TARN_ARROW_BUFFERS; i++) {
        tarn_arrow_buffer *buffer = &node->buffers[i];
        if (!buffer->size) continue;
        size_t capacity = (size_t)((double)buffer->size * scale) + ALIGNMENT;
        capacity = tarn_round_up(capacity + (varies || i == TARN_ARROW_TEXT ? capacity / SPARE_SHARE : 0),
                                 ALIGNMENT);
        if (block) {
            buffer->data = memcpy(block + *used, buffer->data, buffer->size);
            buffer->capacity = capacity;
            tarn_buffer_done(&buffer->own);
        }
        *used += capacity + TARN_PADDING;
    }
    varies |= node->type && tarn_type_storage(node->type) == TARN_RANGES;
    for (size_t i = 0; i < node->child_count; i++)
        place_buffers(&node->children[i], scale, varies, block, used);
}

tarn_status tarn_arrow_builder_expect(tarn_arrow_builder *builder, size_t rows, tarn_error *err) {
    if (builder->block.data || !builder->root.length || rows <= builder->root.length) return TARN_OK;
    double scale = (double)rows / (double)builder->root.length;
    size_t size = 0, used = 0;
    place_buffers(&builder->root, scale, false, NULL, &size);
    TRY(tarn_buffer_reserve(&builder->block, size, err));
    place_buffers(&builder->root, scale, false, builder->block.data, &used);
    return TARN_OK;
}

size_t tarn_arrow_builder_rows(const tarn_arrow_builder *builder) {
    return builder->root.length;
}

static size_t node_bytes(const tarn_arrow_node *node) {
    size_t bytes = 0;
    for (size_t i = 0; i < TARN_ARROW_BUFFERS; i++) bytes += node->buffers[i].size;
    for (size_t i = 0; i < node->child_count; i++) bytes += node_bytes(&node->children[i]);
    return bytes;
}

size_t tarn_arrow_builder_bytes(const tarn_arrow_builder *builder) {
    return node_bytes(&builder->root);
}

static void tree_freep(exported_tree **tree) {
    if (!*tree) return;
    for (size_t i = 0; i < (*tree)->buffers.count; i++) tarn_buffer_done(&(*tree)->buffers.items[i]);
    tarn_arena_done(&(*tree)->arena);
    free(TAKE(*tree));
}

static void release_array(struct ArrowArray *array) {
    exported_tree *tree = array->private_data;
    for (int64_t i = 0; i < array->n_children; i++) tarn_arrow_array_done(array->children[i]);
    array->release = NULL;
    if (--tree->references == 0) tree_freep(&tree);
}

static tarn_status hand_over(exported_tree *tree, tarn_buffer *buffer, tarn_error *err) {
    if (!buffer->data) return TARN_OK;
    PUSH(tree->buffers, &tree->arena, err,
         (tarn_buffer){buffer->data, buffer->size, buffer->capacity, &tree->budget});
    tree->budget.used += buffer->capacity;
    tarn_budget_give(buffer->budget, buffer->capacity);
    *buffer = (tarn_buffer){.budget = buffer->budget};
    return TARN_OK;
}

static int64_t buffer_count(const tarn_type *type) {
    if (!type || type->id == TARN_STRUCT) return 1;
    return type->id == TARN_NULL ? 0 : tarn_type_storage(type) == TARN_VIEWS ? 3 : 2;
}

static tarn_status export_node(exported_tree *tree, tarn_arrow_node *node, struct ArrowArray *out,
                               tarn_error *err) {
    /* An empty array still has its first offset. */
    static const _Alignas(ALIGNMENT) uint8_t nothing[ALIGNMENT];
    *out = (struct ArrowArray){(int64_t)node->length,    (int64_t)node->null_count,  0,
                               buffer_count(node->type), (int64_t)node->child_count, .release = release_array,
                               .private_data = tree};
    tree->references++;
    NEW(out->buffers, TARN_ARROW_BUFFERS, &tree->arena, err);
    NEW(out->children, node->child_count, &tree->arena, err);
    for (size_t i = 0; i < TARN_ARROW_BUFFERS; i++) {
        out->buffers[i] = node->buffers[i].data || i == TARN_ARROW_VALIDITY ? node->buffers[i].data : nothing;
        TRY(hand_over(tree, &node->buffers[i].own, err));
    }
    for (size_t i = 0; i < node->child_count; i++) {
        NEW(out->children[i], 1, &tree->arena, err);
        TRY(export_node(tree, &node->children[i], out->children[i], err));
    }
    return TARN_OK;
}

tarn_status tarn_arrow_builder_finish(tarn_arrow_builder *builder, struct ArrowArray *out, tarn_error *err) {
    SCOPED(tree_freep) exported_tree *tree = calloc(1, sizeof *tree);
    TRY_ALLOC(tree, err);
    tree->budget.limit = SIZE_MAX;
    tree->arena.budget = &tree->budget;
    struct ArrowArray array;
    TRY(hand_over(tree, &builder->block, err));
    TRY(export_node(tree, &builder->root, &array, err));
    clear_node(&builder->root);
    *out = array;
    tree = NULL;
    return TARN_OK;
}
