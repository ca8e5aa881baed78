#include "s3/libraries.h"

#include <dlfcn.h>

static tarn_status fail_to_load(tarn_error *err) {
    return tarn_fail(err, TARN_UNSUPPORTED, "MISSING_LIBRARY", "S3 needs libcurl and libcrypto: %s",
                     dlerror());
}

#define RESOLVE(name) \
    if (!(*(void **)&out->name = dlsym(library, #name))) return fail_to_load(err);

tarn_status tarn_s3_load_libraries(tarn_s3_libraries *out, tarn_error *err) {
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
    if (!library) return fail_to_load(err);
    TARN_CURL_FUNCTIONS(RESOLVE)
    if (!(library = dlopen("libcrypto.so.3", RTLD_NOW))) return fail_to_load(err);
    TARN_CRYPTO_FUNCTIONS(RESOLVE)
    CURLcode code = out->curl_global_init(CURL_GLOBAL_DEFAULT);
    return code ? tarn_fail(err, TARN_IO, "IO_ERROR", "libcurl does not start: %s",
                            out->curl_easy_strerror(code))
                : TARN_OK;
}
