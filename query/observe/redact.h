/* Keeps credentials out of what is stored. */
#pragma once

#include <stddef.h>

/* Overwrites with asterisks the password of each URL, and the value after each word that names a secret. */
void tarn_redact(char *text, size_t length);
