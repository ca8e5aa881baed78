/* A result that its reader pulls, while a thread of its own runs the statement. */
#pragma once

#include "tarn/tarn.h"

/* Whether an unfinished stream, on another thread than this one, has the session. */
bool tarn_stream_has_session(tarn_session *session);

/* Stops the session's unfinished stream, if any. Its reader gets an error. */
void tarn_stream_abandon(tarn_session *session);
