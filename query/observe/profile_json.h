/* A statement's profile as one line of JSON, which docs/profiles.md describes. */
#pragma once

#include "session/session.h"

/* Call it while the statement's plans still exist. `failure` is NULL if it succeeded. */
MUST_USE tarn_status tarn_profile_json(tarn_run *run, const tarn_error *failure, tarn_buffer *out);
