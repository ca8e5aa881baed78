/* Deletion vectors as bytes (§Deletion Vector Format). */
#pragma once

#include "deletion_vector.h"

#define TARN_DELETION_FILE_VERSION 1
#define TARN_DELETION_CHECKSUM_TAG "tarn.deletionChecksum"

/* The path within the table, or the absolute one, of the file that holds a vector; NULL if it is inline. */
MUST_USE tarn_status tarn_deletion_file_path(tarn_arena *arena, const tarn_deletion_descriptor *descriptor,
                                             const char **out, tarn_error *err);

/* Appends a vector to the bytes of the file named by `uuid`, and describes it in `extras`, checksum tag
 * included. All of that lives in `arena`. */
MUST_USE tarn_status tarn_deletion_vector_append(tarn_deletion_vector *vector, const uint8_t uuid[16],
                                                 tarn_buffer *file, tarn_arena *arena,
                                                 tarn_file_extras *extras, tarn_error *err);

/* An inline descriptor, in `arena`. */
MUST_USE tarn_status tarn_deletion_vector_inline(tarn_deletion_vector *vector, tarn_arena *arena,
                                                 const tarn_deletion_descriptor **out, tarn_error *err);

/* The 64-bit bitmap behind its magic number. */
MUST_USE tarn_status tarn_deletion_vector_decode(tarn_budget *budget, const uint8_t *bytes, size_t size,
                                                 tarn_deletion_vector **out, tarn_error *err);
MUST_USE tarn_status tarn_deletion_vector_encode(tarn_deletion_vector *vector, tarn_buffer *out,
                                                 tarn_error *err);
