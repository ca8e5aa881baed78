/* Tarn's checksum on the Thrift structs that Parquet leaves unchecked: the footer, page headers, indexes and
 * Bloom filter headers. It is a last field that other readers skip (SPEC.md, "Seals"). */
#pragma once

#include "parquet/thrift.h"

#define TARN_SEAL_BYTES 22 /* the field, and the byte that ends the struct */
#define TARN_CREATED_BY_PREFIX "tarn version "

/* Seals the whole struct that `w` has just ended, which begins at offset `start` of its buffer. The seed is
 * 0, or for a Bloom filter's header the tarn_seal_hash of its bits. */
void tarn_seal(tarn_thrift_writer *w, size_t start, uint64_t seed);

uint64_t tarn_seal_hash(const void *bytes, size_t size);

/* Whether a whole struct ends in a seal, right or wrong. */
bool tarn_seal_is_present(const uint8_t *bytes, size_t size);

/* TARN_CORRUPT unless it ends in the right one. */
MUST_USE tarn_status tarn_seal_check(const uint8_t *bytes, size_t size, uint64_t seed, tarn_error *err);
