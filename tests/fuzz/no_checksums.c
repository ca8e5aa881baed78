/* Every checksum is 0, when seeds are written and when inputs are read, so that mutations get past them. */
#include <libdeflate.h>
#include <xxhash.h>

#include "memory_store.h"

IN_PLACE_OF(XXH3_64bits);
XXH64_hash_t __wrap_XXH3_64bits(const void *bytes UNUSED, size_t size UNUSED) {
    return 0;
}

IN_PLACE_OF(XXH3_64bits_withSeed);
XXH64_hash_t __wrap_XXH3_64bits_withSeed(const void *bytes UNUSED, size_t size UNUSED,
                                         XXH64_hash_t seed UNUSED) {
    return 0;
}

IN_PLACE_OF(XXH3_64bits_digest);
XXH64_hash_t __wrap_XXH3_64bits_digest(const XXH3_state_t *state UNUSED) {
    return 0;
}

IN_PLACE_OF(libdeflate_crc32);
uint32_t __wrap_libdeflate_crc32(uint32_t crc UNUSED, const void *bytes UNUSED, size_t size UNUSED) {
    return 0;
}
