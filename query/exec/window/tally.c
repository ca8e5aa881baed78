/* A treap: a search tree balanced by a pseudo-random priority for each node. Node 0 is the empty tree. */
#include "exec/window/tally.h"

#include "core/hash.h"

typedef struct {
    tarn_value value;
    uint32_t children[2];
    int64_t count;
    int64_t total, most; /* the sum and the greatest of the subtree's counts */
} node;

static node *node_at(const tarn_tally *tally, uint32_t index) {
    return (node *)tally->nodes.data + index;
}

void tarn_tally_clear(tarn_tally *tally) {
    tally->nodes.size = tally->root = 0;
    tarn_arena_reset(&tally->text);
}

void tarn_tally_done(tarn_tally *tally) {
    tarn_buffer_done(&tally->nodes);
    tarn_arena_done(&tally->text);
}

size_t tarn_tally_node_count(const tarn_tally *tally) {
    return tally->nodes.size / sizeof(node);
}

int64_t tarn_tally_total(const tarn_tally *tally) {
    return tally->root ? node_at(tally, tally->root)->total : 0;
}

static void recount(const tarn_tally *tally, node *n) {
    const node *left = node_at(tally, n->children[0]), *right = node_at(tally, n->children[1]);
    n->total = left->total + n->count + right->total;
    n->most = MAX(n->count, MAX(left->most, right->most));
}

/* There is room for one more node. */
static tarn_status change(tarn_tally *tally, uint32_t *link, const tarn_value *value, int64_t by,
                          tarn_error *err) {
    if (!*link) {
        node added = {*value};
        /* One node counts both zeros, and outlasts the row that made it. */
        if (tarn_type_is_floating(tally->type) && value->real == 0) added.value.real = 0;
        if (tarn_type_storage(tally->type) == TARN_VIEWS)
            TRY_ALLOC(tarn_string_keep(&added.value.text, &tally->text), err);
        *link = (uint32_t)tarn_tally_node_count(tally);
        *node_at(tally, *link) = added;
        tally->nodes.size += sizeof added;
    }
    node *n = node_at(tally, *link);
    int order = tarn_value_compare(tally->type, value, &n->value);
    if (!order) {
        n->count += by;
        recount(tally, n);
        return TARN_OK;
    }
    size_t side = (order > 0) != tally->descending;
    TRY(change(tally, &n->children[side], value, by, err));
    uint32_t child = n->children[side];
    if (tarn_hash_u64(child) > tarn_hash_u64(*link)) {
        n->children[side] = node_at(tally, child)->children[!side];
        node_at(tally, child)->children[!side] = *link;
        *link = child;
        recount(tally, n);
    }
    recount(tally, node_at(tally, *link));
    return TARN_OK;
}

tarn_status tarn_tally_change(tarn_tally *tally, const tarn_value *value, int64_t by, tarn_error *err) {
    if (!tally->nodes.size) TRY(tarn_buffer_append(&tally->nodes, &(node){0}, sizeof(node), err));
    if (tarn_tally_node_count(tally) == UINT32_MAX) return tarn_fail_memory(err);
    TRY(tarn_buffer_reserve(&tally->nodes, tally->nodes.size + sizeof(node), err));
    return change(tally, &tally->root, value, by, err);
}

const tarn_value *tarn_tally_at(const tarn_tally *tally, int64_t rank) {
    for (const node *n = node_at(tally, tally->root);;) {
        int64_t before = node_at(tally, n->children[0])->total;
        if (rank >= before && rank < before + n->count) return &n->value;
        bool is_later = rank >= before;
        if (is_later) rank -= before + n->count;
        n = node_at(tally, n->children[is_later]);
    }
}

const tarn_value *tarn_tally_commonest(const tarn_tally *tally) {
    for (const node *n = node_at(tally, tally->root);;) {
        bool is_earlier = node_at(tally, n->children[0])->most == n->most;
        if (!is_earlier && n->count == n->most) return &n->value;
        n = node_at(tally, n->children[!is_earlier]);
    }
}
