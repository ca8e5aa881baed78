/* The settings of a session: their keys, and the layers that give them values. */
#pragma once

#include "plan/settings.h"
#include "properties.h"

typedef struct {
    tarn_settings engine;
    int64_t commit_retries;
    bool keeps_profiles, substitutes;
    const char *user_metadata;
    tarn_properties base; /* tarn.conf, then the caller's */
    tarn_properties set;  /* SET */
    tarn_arena *arena;
} tarn_config;

typedef struct {
    const char *key, *default_value, *meaning;
} tarn_setting;

/* The settings that Tarn implements; NULL past the last. */
const tarn_setting *tarn_setting_at(size_t index);

MUST_USE tarn_status tarn_config_init(tarn_config *config, tarn_arena *arena, tarn_error *err);

/* `layer` is `base` or `set`. Copies the text. `*ignored` tells whether the key has no effect in Tarn. */
MUST_USE tarn_status tarn_config_set(tarn_config *config, tarn_properties *layer, const char *key,
                                     const char *value, bool *ignored, tarn_error *err);

/* Whether Tarn itself reads a key's value. */
bool tarn_config_reads(const char *key);

/* Undoes SET for a key, or for all if it is NULL. */
MUST_USE tarn_status tarn_config_reset(tarn_config *config, const char *key, tarn_error *err);

/* `*out` is NULL for a key of another program that was never set. A mistyped key of Tarn's is an error. */
MUST_USE tarn_status tarn_config_get(const tarn_config *config, const char *key, const char **out,
                                     tarn_error *err);
