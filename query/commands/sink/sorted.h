/* The last step of a table sink: writes the rows that were held back in a sorter. */
#pragma once

#include "commands/sink/files.h"
#include "commands/sink/text_codes.h"
#include "exec/sort/sorter.h"

/* The codes are finished, and the sorter's inputs closed. Its rows begin with the files' columns, and are
 * ordered first by `id_column`, the INT that names their destination. As many threads as memory allows encode
 * its pieces at once; each file gets its rows in order. */
MUST_USE tarn_status tarn_sink_write_sorted(tarn_sink_files *files, tarn_sorter *sorter,
                                            const tarn_text_codes *codes, uint64_t rows, size_t id_column,
                                            tarn_error *err);
