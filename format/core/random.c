#include "core/random.h"

#include <errno.h>
#include <sys/random.h>

tarn_uuid tarn_uuid_format(const uint8_t bytes[16]) {
    static const char digits[] = "0123456789abcdef";
    tarn_uuid uuid = {0};
    char *at = uuid.text;
    for (int i = 0; i < 16; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10) *at++ = '-';
        *at++ = digits[bytes[i] >> 4];
        *at++ = digits[bytes[i] & 15];
    }
    return uuid;
}

tarn_status tarn_random_bytes(void *out, size_t size, tarn_error *err) {
    for (size_t filled = 0; filled < size;) {
        ssize_t got = getrandom((uint8_t *)out + filled, size - filled, 0);
        if (got < 0 && errno != EINTR) return tarn_fail_errno(err, errno, "read", "random bytes");
        if (got > 0) filled += (size_t)got;
    }
    return TARN_OK;
}

tarn_status tarn_uuid_new(tarn_uuid *out, tarn_error *err) {
    uint8_t bytes[16];
    TRY(tarn_random_bytes(bytes, sizeof bytes, err));
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    *out = tarn_uuid_format(bytes);
    return TARN_OK;
}
