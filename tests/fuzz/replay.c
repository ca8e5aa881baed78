/* In place of libFuzzer: runs a target on its seeds if the first argument is --seeds, and on the given files
 * and folders. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "harness.h"

static size_t replayed;

static int replay(const char *path, const struct stat *about, int kind) {
    if (kind != FTW_F) return 0;
    size_t size = (size_t)about->st_size;
    uint8_t *bytes = malloc(size);
    FILE *file = fopen(path, "re");
    if (!bytes || !file || fread(bytes, 1, size, file) != size) fuzz_fail("cannot read %s", path);
    fclose(file);
    fprintf(stderr, "%s\n", path);
    LLVMFuzzerTestOneInput(bytes, size);
    free(bytes);
    replayed++;
    return 0;
}

int main(int argc, char **argv) {
    bool with_seeds = argc > 1 && !strcmp(argv[1], "--seeds");
    const tarn_cursor *seeds = with_seeds ? fuzz_seeds(&replayed) : NULL;
    for (size_t i = 0; with_seeds && i < replayed; i++) LLVMFuzzerTestOneInput(seeds[i].at, seeds[i].left);
    for (int i = 1 + with_seeds; i < argc; i++)
        if (ftw(argv[i], replay, 8)) fuzz_fail("cannot read %s", argv[i]);
    printf("%zu inputs replayed\n", replayed);
    return !replayed;
}
