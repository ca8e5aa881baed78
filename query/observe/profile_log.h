/* The profiles of recent statements: a file for each user in a local warehouse, which only that user can
 * read. */
#pragma once

#include "session/session.h"

/* Gives the finished statement's profile to the session's callback and the log. Failing to is no fault of the
 * statement's: the warehouse may be read-only. */
void tarn_profile_record(tarn_run *run, tarn_status status);

/* Appends the kept profiles, oldest first, a line each. */
MUST_USE tarn_status tarn_profile_log_read(const tarn_query *q, tarn_buffer *out);
