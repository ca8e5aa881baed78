/* Files and outputs that no store holds. `name` stands for the path in messages, and is copied. */
#pragma once

#include "io/store.h"

/* Borrows `bytes` until the file is closed. */
MUST_USE tarn_status tarn_memory_file_new(tarn_budget *budget, const char *name, const void *bytes,
                                          size_t size, tarn_file **out, tarn_error *err);

/* Appends to `buffer`, which it borrows. */
MUST_USE tarn_status tarn_memory_output_new(const char *name, tarn_buffer *buffer, tarn_output **out,
                                            tarn_error *err);

/* These move all `size` bytes and return 0, or return an errno value. */
typedef int (*tarn_read_callback)(void *context, uint64_t offset, void *into, size_t size);
typedef int (*tarn_write_callback)(void *context, const void *bytes, size_t size);

/* `read` is called from any thread, and from several at once. */
MUST_USE tarn_status tarn_callback_file_new(tarn_budget *budget, const char *name, uint64_t size,
                                            tarn_read_callback read, void *context, tarn_file **out,
                                            tarn_error *err);
MUST_USE tarn_status tarn_callback_output_new(tarn_budget *budget, const char *name,
                                              tarn_write_callback write, void *context, tarn_output **out,
                                              tarn_error *err);
