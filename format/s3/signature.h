/* AWS Signature Version 4. libcurl's own signs some requests wrongly in the version that Debian 12 has. */
#pragma once

#include "s3/request.h"

/* Escapes all but letters, digits and "-._~", and with `keeps_slashes` those too. NULL if memory is
 * refused. */
char *tarn_s3_escape(tarn_arena *arena, const char *text, bool keeps_slashes);

/* Gives the request's URL, and fills in its `header_list`. */
MUST_USE tarn_status tarn_s3_sign(tarn_s3_request *request, const char **url, tarn_error *err);
