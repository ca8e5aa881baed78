#include "parquet/read/shapes.h"

#define LONGEST_SHAPE 1024
#define VARINT_GOES_ON 0x80

struct tarn_shape_of_chunk {
    const uint8_t *example;
    size_t size;
    uint8_t mask[]; /* the bits that steer a parser; zeroes follow up to a whole step */
};

typedef uint64_t step_bits __attribute__((vector_size(16)));

static bool has_shape(const tarn_shape_of_chunk *shape, const uint8_t *bytes) {
    step_bits different = {0};
    for (size_t i = 0; i < shape->size; i += sizeof different) {
        step_bits ours, theirs, mask;
        memcpy(&ours, bytes + i, sizeof ours);
        memcpy(&theirs, shape->example + i, sizeof theirs);
        memcpy(&mask, shape->mask + i, sizeof mask);
        different |= (ours ^ theirs) & mask;
    }
    return !(different[0] | different[1]);
}

/* Clears the bits of values in a mask of all ones. The bytes have been skipped once, so their depth is
 * bounded. */
static void unmask_values(tarn_shape_of_chunk *shape, tarn_thrift_reader *r, tarn_thrift_type type) {
    const uint8_t *start = r->at;
    if (type == TARN_THRIFT_STRUCT) {
        for (tarn_thrift_field f = {0}; tarn_thrift_next(r, &f);) unmask_values(shape, r, f.type);
    } else if (type == TARN_THRIFT_LIST) {
        tarn_thrift_type element;
        size_t count = tarn_thrift_list(r, type, &element);
        while (count--)
            unmask_values(shape, r,
                          element == TARN_THRIFT_TRUE || element == TARN_THRIFT_FALSE ? TARN_THRIFT_BYTE
                                                                                      : element);
    } else if (type == TARN_THRIFT_BINARY) {
        tarn_cursor bytes = tarn_thrift_binary(r, type);
        memset(shape->mask + (bytes.at - shape->example), 0, bytes.left);
    } else {
        tarn_thrift_skip(r, type);
        if (type >= TARN_THRIFT_I16 && type <= TARN_THRIFT_I64)
            memset(shape->mask + (start - shape->example), VARINT_GOES_ON, (size_t)(r->at - start));
    }
}

static tarn_status learn_shape(tarn_chunk_shapes *shapes, size_t column, const uint8_t *bytes, size_t size,
                               tarn_error *err) {
    tarn_shape_of_chunk *shape =
        tarn_arena_alloc(&shapes->arena, 1, sizeof *shape + size + sizeof(step_bits));
    TRY_ALLOC(shape, err);
    shape->example = bytes;
    shape->size = size;
    memset(shape->mask, 0xff, size);
    unmask_values(shape, &(tarn_thrift_reader){bytes, bytes + size}, TARN_THRIFT_STRUCT);
    shapes->columns.items[column] = shape;
    shapes->shapes_learned++;
    return TARN_OK;
}

static bool skip_by_shape(tarn_shape_of_chunk *shape, tarn_thrift_reader *r) {
    if (!shape || shape->size > (size_t)(r->end - r->at) || !has_shape(shape, r->at)) return false;
    r->at += shape->size;
    return true;
}

tarn_status tarn_skip_chunk(tarn_chunk_shapes *shapes, size_t column, tarn_thrift_reader *r,
                            tarn_error *err) {
    while (shapes->columns.count <= column) PUSH(shapes->columns, &shapes->arena, err, NULL);
    tarn_shape_of_chunk **own = &shapes->columns.items[column];
    bool is_skipped = skip_by_shape(*own, r);
    if (!is_skipped && column && skip_by_shape(own[-1], r)) {
        *own = own[-1];
        is_skipped = true;
    }
    shapes->matches += is_skipped;
    if (is_skipped) return TARN_OK;
    const uint8_t *start = r->at;
    tarn_thrift_skip(r, TARN_THRIFT_STRUCT);
    /* Learning costs a few skips, so it goes on only while it pays. */
    bool pays = shapes->shapes_learned < shapes->columns.count + shapes->matches / 4;
    size_t size = (size_t)(r->at - start);
    return pays && !r->failed && size <= LONGEST_SHAPE ? learn_shape(shapes, column, start, size, err)
                                                       : TARN_OK;
}
