/* Asks a chunk's Bloom filter about values. */
#pragma once

#include "parquet/read/leaf.h"

/* `bits` loses its contents, and stays empty if the chunk has no filter of a known kind. */
MUST_USE tarn_status tarn_bloom_load(const tarn_leaf_reader *leaf, tarn_buffer *bits, tarn_error *err);

/* Whether the leaf's stored form of a value can be worked out. */
bool tarn_bloom_can_probe(const tarn_leaf_reader *leaf);

/* `value` has the type that the leaf is read as. */
bool tarn_bloom_probe(const tarn_leaf_reader *leaf, const tarn_buffer *bits, const tarn_value *value);
