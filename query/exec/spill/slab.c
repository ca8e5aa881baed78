#include "exec/spill/slab.h"

/* Lies at the start of its own buffer, whose `size` is the part in use. */
struct tarn_slab {
    _Alignas(16) tarn_buffer buffer;
    atomic_size_t users;
};

static tarn_status new_slab(tarn_budget *budget, size_t capacity, tarn_slab **out, tarn_error *err) {
    tarn_buffer buffer;
    TRY(tarn_buffer_alloc(budget, capacity, &buffer, err));
    buffer.size = sizeof **out;
    *out = (tarn_slab *)buffer.data;
    **out = (tarn_slab){buffer, 1};
    return TARN_OK;
}

void tarn_slab_close(tarn_slab **open) {
    tarn_slab *slab = TAKE(*open);
    if (!slab || atomic_fetch_sub(&slab->users, 1) > 1) return;
    tarn_buffer buffer = slab->buffer;
    tarn_buffer_done(&buffer);
}

tarn_status tarn_chunk_memory_alloc(tarn_budget *budget, tarn_slab **open, size_t size,
                                    tarn_chunk_memory *out, tarn_error *err) {
    size = tarn_round_up(size, 16);
    if (!open || size > TARN_SLAB_BYTES / 4) {
        TRY(new_slab(budget, sizeof(tarn_slab) + size, &out->slab, err));
    } else {
        if (*open && (*open)->buffer.size + size > (*open)->buffer.capacity) tarn_slab_close(open);
        if (!*open) TRY(new_slab(budget, TARN_SLAB_BYTES - TARN_PADDING, open, err));
        out->slab = *open;
        atomic_fetch_add(&out->slab->users, 1);
    }
    out->data = out->slab->buffer.data + out->slab->buffer.size;
    out->slab->buffer.size += size;
    return TARN_OK;
}

void tarn_chunk_memory_done(tarn_chunk_memory *memory) {
    memory->data = NULL;
    tarn_slab_close(&memory->slab);
}
