/* Filters, AND, OR, CASE and COALESCE: each part is evaluated only for the rows that are still undecided. */
#include "functions/evaluate/marks.h"
#include "functions/evaluate/node.h"
#include "functions/nested.h"

#define PICK_SLACK 16

/* A cheap term is evaluated for all rows while more than one in this many are undecided. */
#define DENSE_RATIO 4

/* Some rows of a frame: all of them, then marks while they are many, then picks. */
typedef struct {
    size_t count;
    uint8_t *marks;
    uint32_t *picks; /* room for them, from the start */
    bool is_sparse;
} row_set;

static tarn_status all_rows(tarn_program *p, const tarn_frame *frame, uint32_t *picks, row_set *out) {
    *out = (row_set){.count = frame->rows, .picks = picks};
    if (!picks) NEW_RAW(out->picks, frame->rows + PICK_SLACK, &p->scratch, p->err);
    NEW_RAW(out->marks, frame->rows, &p->scratch, p->err);
    memset(out->marks, 1, frame->rows);
    return TARN_OK;
}

static void make_sparse(const tarn_program *p, const tarn_frame *frame, row_set *set) {
    if (!set->is_sparse && set->count)
        tarn_marks_to_picks(p->query->env.isa, set->marks, NULL, frame->rows, set->picks);
    set->is_sparse = true;
}

/* Evaluates `node` for exactly the rows of the set. */
static tarn_status evaluate_for(tarn_program *p, tarn_node *node, const tarn_frame *frame, row_set *set,
                                bool flat, tarn_vector *out) {
    tarn_frame part;
    if (set->count < frame->rows) {
        make_sparse(p, frame, set);
        part = tarn_frame_within(p, frame, set->picks, set->count);
        frame = &part;
    }
    return flat ? tarn_evaluate_flat(p, node, frame, out) : tarn_evaluate(p, node, frame, out);
}

/* Evaluates a condition, with one value for each pick if the set is sparse afterwards, else for each row. */
static tarn_status test(tarn_program *p, tarn_node *term, const tarn_frame *frame, row_set *set,
                        tarn_vector *out) {
    if (!set->is_sparse && set->count * DENSE_RATIO > frame->rows &&
        (term->is_cheap || tarn_node_knows_entries(p, term, frame)))
        return tarn_evaluate_flat(p, term, frame, out);
    return evaluate_for(p, term, frame, set, true, out);
}

/* Keeps the rows for which the booleans, laid out as `test` leaves them, are as wanted. */
static void keep(const tarn_program *p, const tarn_vector *truth, tarn_wanted_truth wanted, row_set *set) {
    tarn_isa isa = p->query->env.isa;
    if (set->is_sparse) memset(set->marks, 1, set->count);
    size_t left = tarn_marks_keep(isa, truth->data, truth->nulls, wanted, truth->entries, set->marks);
    if (set->is_sparse && left < set->count)
        tarn_marks_to_picks(isa, set->marks, set->picks, set->count, set->picks);
    set->count = left;
}

tarn_status tarn_select_rows(tarn_program *p, tarn_node **terms, size_t term_count, const tarn_frame *frame,
                             uint32_t *picks, size_t *count) {
    row_set passing;
    TRY(all_rows(p, frame, picks, &passing));
    for (size_t i = 0; i < term_count && passing.count; i++) {
        tarn_vector truth;
        TRY(test(p, terms[i], frame, &passing, &truth));
        keep(p, &truth, (tarn_wanted_truth){.value = true}, &passing);
    }
    make_sparse(p, frame, &passing);
    *count = passing.count;
    return TARN_OK;
}

tarn_status tarn_evaluate_junction(tarn_program *p, tarn_node *node, const tarn_frame *frame,
                                   tarn_vector *out) {
    uint8_t neutral = node->expr->kind == TARN_EXPR_AND;
    size_t rows = frame->rows;
    uint8_t *unknown = NULL; /* rows for which a term was null */
    row_set open;
    TRY(all_rows(p, frame, NULL, &open));
    for (size_t i = 0; i < node->arg_count && open.count; i++) {
        tarn_vector truth;
        TRY(test(p, node->args[i], frame, &open, &truth));
        if (truth.nulls && !unknown) NEW(unknown, rows, &p->scratch, p->err);
        if (truth.nulls && open.is_sparse)
            for (size_t k = 0; k < open.count; k++) unknown[open.picks[k]] |= truth.nulls[k];
        else if (truth.nulls)
            for (size_t row = 0; row < rows; row++) unknown[row] |= truth.nulls[row];
        keep(p, &truth, (tarn_wanted_truth){neutral, .or_null = true}, &open);
    }

    uint8_t *values = open.marks;
    if (open.is_sparse) {
        memset(values, 0, rows);
        for (size_t k = 0; k < open.count; k++) values[open.picks[k]] = 1;
    }
    if (unknown)
        for (size_t row = 0; row < rows; row++) unknown[row] &= values[row];
    if (!neutral)
        for (size_t row = 0; row < rows; row++) values[row] ^= 1;
    *out =
        (tarn_vector){.type = node->expr->type, .entries = (uint32_t)rows, .data = values, .nulls = unknown};
    return TARN_OK;
}

/* Assembles one vector from the values of branches. A later branch overwrites an earlier one. */
typedef struct {
    tarn_program *program;
    const tarn_frame *frame;
    tarn_vector result; /* for a nested type, INT: each row's place among the entries of all `parts` */
    const tarn_type *type;
    TARN_LIST(tarn_vector) parts;
    uint32_t part_entries;
} assembly;

static tarn_status assembly_begin(tarn_program *p, const tarn_node *node, const tarn_frame *frame,
                                  assembly *a) {
    *a = (assembly){.program = p, .frame = frame, .type = node->expr->type};
    const tarn_type *held = tarn_type_is_nested(a->type) ? tarn_type_of(TARN_INT) : a->type;
    return tarn_vector_alloc(&p->scratch, held, frame->rows, &a->result, p->err);
}

static ALWAYS_INLINE void scatter_items(char *restrict to, const char *from, size_t width,
                                        const tarn_vector *shape, const uint32_t *picks, size_t count) {
    const uint32_t *codes = shape->codes;
    if (shape->shape == TARN_CONSTANT && !picks)
        for (size_t i = 0; i < count; i++) memcpy(to + i * width, from, width);
    else if (shape->shape == TARN_CONSTANT)
        for (size_t i = 0; i < count; i++) memcpy(to + picks[i] * width, from, width);
    else if (shape->shape == TARN_DICTIONARY)
        for (size_t i = 0; i < count; i++)
            memcpy(to + (picks ? picks[i] : i) * width, from + codes[i] * width, width);
    else if (picks)
        for (size_t i = 0; i < count; i++) memcpy(to + picks[i] * width, from + i * width, width);
    else
        memcpy(to, from, count * width);
}

static void scatter(void *to, const void *from, size_t width, const tarn_vector *shape, const uint32_t *picks,
                    size_t count) {
    switch (width) {
    case 1: scatter_items(to, from, 1, shape, picks, count); break;
    case 2: scatter_items(to, from, 2, shape, picks, count); break;
    case 4: scatter_items(to, from, 4, shape, picks, count); break;
    case 8: scatter_items(to, from, 8, shape, picks, count); break;
    default: scatter_items(to, from, 16, shape, picks, count); break;
    }
}

/* Puts row i of `v` in row `picks[i]` of the result, or in row i if `picks` is NULL. */
static tarn_status assembly_put(assembly *a, tarn_vector v, const uint32_t *picks, size_t count) {
    tarn_program *p = a->program;
    if (tarn_type_is_nested(a->type)) {
        if (v.shape != TARN_CONSTANT) TRY(tarn_vector_flatten(&p->scratch, &v, count, &v, p->err));
        v.entries = v.shape == TARN_CONSTANT ? 1 : (uint32_t)count;
        for (size_t i = 0; i < count; i++)
            ((uint32_t *)a->result.data)[picks ? picks[i] : i] =
                a->part_entries + (uint32_t)tarn_vector_entry(&v, i);
        a->part_entries += v.entries;
        PUSH(a->parts, &p->scratch, p->err, v);
        return TARN_OK;
    }
    scatter(a->result.data, v.data, tarn_type_width(a->type), &v, picks, count);
    if (v.nulls) {
        TRY(tarn_vector_allow_nulls(&p->scratch, &a->result, p->err));
        scatter(a->result.nulls, v.nulls, 1, &v, picks, count);
    } else if (a->result.nulls) {
        scatter(a->result.nulls, "", 1, &(tarn_vector){.shape = TARN_CONSTANT}, picks, count);
    }
    return TARN_OK;
}

static tarn_status assembly_add(assembly *a, tarn_node *branch, row_set *set, bool flat, tarn_vector *value) {
    if (!set->count) return TARN_OK;
    TRY(evaluate_for(a->program, branch, a->frame, set, flat, value));
    return assembly_put(a, *value, set->count < a->frame->rows ? set->picks : NULL, set->count);
}

static tarn_status assembly_end(assembly *a, tarn_vector *out) {
    *out = a->result;
    if (!tarn_type_is_nested(a->type)) return TARN_OK;
    tarn_call context = {.arena = &a->program->scratch, .err = a->program->err};
    TRY(tarn_concatenate(&context, a->type, a->parts.items, a->parts.count, out));
    return tarn_vector_gather(context.arena, out, a->result.data, a->frame->rows, out, context.err);
}

/* Makes `copy`, which has room of its own, hold the rows of `set`. */
static void copy_rows(const tarn_frame *frame, const row_set *set, row_set *copy) {
    copy->count = set->count;
    copy->is_sparse = set->is_sparse;
    if (set->is_sparse)
        memcpy(copy->picks, set->picks, set->count * sizeof *set->picks);
    else
        memcpy(copy->marks, set->marks, frame->rows);
}

tarn_status tarn_evaluate_case(tarn_program *p, tarn_node *node, const tarn_frame *frame, tarn_vector *out) {
    assembly a;
    row_set open, matched;
    tarn_vector value;
    TRY(assembly_begin(p, node, frame, &a));
    TRY(all_rows(p, frame, NULL, &open));
    TRY(all_rows(p, frame, NULL, &matched));
    /* Filling all rows with a plain ELSE first is quicker than finding those that are left. */
    tarn_node *otherwise = node->args[node->arg_count - 1];
    bool prefilled = !otherwise->arg_count && otherwise->is_cheap;
    if (prefilled) TRY(assembly_add(&a, otherwise, &open, false, &value));

    for (size_t i = 0; i + 1 < node->arg_count && open.count; i += 2) {
        tarn_vector truth;
        TRY(test(p, node->args[i], frame, &open, &truth));
        copy_rows(frame, &open, &matched);
        keep(p, &truth, (tarn_wanted_truth){.value = true}, &matched);
        if (matched.count == frame->rows) return tarn_evaluate(p, node->args[i + 1], frame, out);
        TRY(assembly_add(&a, node->args[i + 1], &matched, false, &value));
        if (matched.count) keep(p, &truth, (tarn_wanted_truth){.value = false, .or_null = true}, &open);
    }
    if (open.count == frame->rows) return tarn_evaluate(p, otherwise, frame, out);
    if (!prefilled) TRY(assembly_add(&a, otherwise, &open, false, &value));
    return assembly_end(&a, out);
}

tarn_status tarn_evaluate_coalesce(tarn_program *p, tarn_node *node, const tarn_frame *frame,
                                   tarn_vector *out) {
    TRY(tarn_evaluate(p, node->args[0], frame, out));
    if (!out->nulls) return TARN_OK;
    assembly a;
    row_set open;
    TRY(assembly_begin(p, node, frame, &a));
    TRY(all_rows(p, frame, NULL, &open));
    for (size_t i = 0; i < node->arg_count && open.count; i++) {
        tarn_vector value;
        TRY(assembly_add(&a, node->args[i], &open, true, &value));
        if (!value.nulls) break;
        keep(p, &(tarn_vector){.entries = value.entries, .data = value.nulls},
             (tarn_wanted_truth){.value = true}, &open);
    }
    return assembly_end(&a, out);
}
