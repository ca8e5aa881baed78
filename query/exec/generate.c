/* LATERAL VIEW and generators: repeats each input row for the elements of an array or map. */
#include "exec/operands.h"
#include "functions/aggregate/generator.h"

typedef struct {
    tarn_operands operands; /* the collection */
    int32_t *input_places,
        *made_places; /* for each output column: its place in one of the two lists, or -1 */
} generate_shared;

typedef struct {
    tarn_operand_values values;
    bool is_started;
    uint32_t row, element; /* where the next output row comes from */
} generate_local;

/* For each output row. */
typedef struct {
    size_t count;
    uint32_t rows[TARN_BATCH_ROWS], elements[TARN_BATCH_ROWS];
    int32_t positions[TARN_BATCH_ROWS];
    uint8_t is_padding[TARN_BATCH_ROWS]; /* the row of an outer generator that had no elements */
    bool has_padding;
} origins;

static tarn_status generate_start(tarn_task *t) {
    generate_shared *s = t->shared;
    const tarn_plan *plan = t->plan;
    uint32_t operand;
    TRY_ALLOC(s->input_places = tarn_columns_places(t->arena, &plan->columns, &plan->children[0]->columns),
              t->err);
    TRY_ALLOC(s->made_places = tarn_columns_places(t->arena, &plan->columns, &plan->generate.made), t->err);
    return tarn_operands_add(t, &s->operands, plan->exprs.items[0]->args[0], &operand);
}

static tarn_status generate_open(tarn_task *t) {
    return tarn_operand_values_init(t, &((const generate_shared *)t->shared)->operands,
                                    &((generate_local *)t->local)->values);
}

static void find_origins(generate_local *l, bool is_outer, origins *o) {
    const tarn_vector *collections = l->values.batch.columns;
    o->count = 0;
    o->has_padding = false;
    while (l->row < l->values.batch.rows && o->count < TARN_BATCH_ROWS) {
        tarn_range range = ((const tarn_range *)collections->data)[tarn_vector_entry(collections, l->row)];
        if (tarn_vector_is_null(collections, l->row)) range.length = 0;
        bool pads = is_outer && !range.length;
        o->has_padding |= pads;
        for (; l->element < range.length + pads && o->count < TARN_BATCH_ROWS; l->element++, o->count++) {
            o->rows[o->count] = l->row;
            o->elements[o->count] = range.offset + l->element;
            o->positions[o->count] = (int32_t)l->element;
            o->is_padding[o->count] = pads;
        }
        if (l->element < range.length) break;
        l->row++;
        l->element = 0;
    }
}

static void set_null(const tarn_vector *v, size_t row) {
    v->nulls[row] = 1;
    for (size_t f = 0; v->type->id == TARN_STRUCT && f < v->type->field_count; f++)
        set_null(&v->children[f], row);
}

static tarn_status allow_nulls(tarn_task *t, tarn_vector *v) {
    for (size_t f = 0; v->type->id == TARN_STRUCT && f < v->type->field_count; f++)
        TRY(allow_nulls(t, &v->children[f]));
    return tarn_vector_allow_nulls(t->scratch, v, t->err);
}

static tarn_status gather_elements(tarn_task *t, const tarn_vector *elements, origins *o, tarn_vector *out) {
    if (!o->has_padding) return tarn_vector_gather(t->scratch, elements, o->elements, o->count, out, t->err);
    if (!elements->entries) return tarn_vector_null(t->scratch, elements->type, out, t->err);
    for (size_t i = 0; i < o->count; i++) o->elements[i] = o->is_padding[i] ? 0 : o->elements[i];
    TRY(tarn_vector_gather(t->scratch, elements, o->elements, o->count, out, t->err));
    TRY(allow_nulls(t, out));
    for (size_t i = 0; i < o->count; i++)
        if (o->is_padding[i]) set_null(out, i);
    return TARN_OK;
}

static tarn_status generate_transform(tarn_task *t, const tarn_batch *in, tarn_batch *out, tarn_flow *flow) {
    const generate_shared *s = t->shared;
    generate_local *l = t->local;
    int64_t variant = t->plan->exprs.items[0]->call.variant;
    if (!l->is_started) {
        TRY(tarn_operand_values_compute(t, &l->values, in));
        l->row = 0;
    }
    origins *o;
    NEW_RAW(o, 1, t->scratch, t->err);
    find_origins(l, t->plan->generate.outer || variant & TARN_GENERATES_OUTER, o);
    l->is_started = l->row < in->rows;
    if (l->is_started) *flow = TARN_MORE_OUTPUT;
    out->rows = o->count;

    const tarn_vector *elements = l->values.batch.columns->children;
    if (variant & TARN_GENERATES_FIELDS) elements = elements->children;
    for (size_t c = 0; out->rows && c < out->column_count; c++) {
        int32_t made = s->made_places[c] - (variant & TARN_GENERATES_POSITION ? 1 : 0);
        if (s->input_places[c] >= 0)
            TRY(tarn_vector_select(t->scratch, &in->columns[s->input_places[c]], o->rows, o->count,
                                   &out->columns[c], t->err));
        else if (made >= 0)
            TRY(gather_elements(t, &elements[made], o, &out->columns[c]));
        else
            out->columns[c] = (tarn_vector){tarn_type_of(TARN_INT), TARN_FLAT, (uint32_t)o->count,
                                            o->positions, o->has_padding ? o->is_padding : NULL};
    }
    return TARN_OK;
}

static void generate_local_done(void *state) {
    tarn_operand_values_done(&((generate_local *)state)->values);
}

const tarn_operator tarn_generate_operator = {
    .name = "Generate",
    .shared_size = sizeof(generate_shared),
    .local_size = sizeof(generate_local),
    .start = generate_start,
    .open = generate_open,
    .transform = generate_transform,
    .local_done = generate_local_done,
};
