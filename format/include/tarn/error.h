/* How every Tarn function reports failure. */
#ifndef TARN_ERROR_H
#define TARN_ERROR_H

#define TARN_API __attribute__((visibility("default")))
#define TARN_MUST_USE __attribute__((warn_unused_result))

typedef enum {
    TARN_OK,
    TARN_INVALID,     /* the request or its data is wrong */
    TARN_CORRUPT,     /* a stored file is damaged, truncated or of another format */
    TARN_IO,          /* the store failed */
    TARN_NO_MEMORY,   /* the memory limit, or the system, refused an allocation */
    TARN_CONFLICT,    /* another writer's commit made this one invalid */
    TARN_CANCELLED,   /* cancelled or timed out */
    TARN_UNSUPPORTED, /* valid, but needs a feature that the message names */
    TARN_NOT_FOUND,   /* no such file */
    TARN_EXISTS,      /* the file is already there */
    TARN_UNDECIDED    /* the store did not say whether a commit happened */
} tarn_status;

/* Filled in only when a call fails. */
typedef struct {
    const char *error_class; /* static text such as "CORRUPT_FILE", for scripts */
    char message[2048];      /* what and where, for people; without the class */
} tarn_error;

#endif
