/* A YAML file, read so that every problem in it is found in one pass and named with its line.
 *
 * The getters accept a NULL node, which stands for a key that is absent, and give the fallback for
 * it. For a wrong value they note a problem and give the fallback too. The config owns all that
 * they return. */
#pragma once
#include "core/memory.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct gs_config gs_config;
typedef struct gs_node gs_node;

/* Fails only if the file cannot be read as YAML. `${NAME}` in a value reads the environment. */
gs_status gs_config_load(const char *path, gs_config **out, gs_error *err);
void gs_config_free(gs_config *config);

gs_node *gs_config_root(gs_config *config);

/* The absolute path of the folder that the file is in. */
const char *gs_config_folder(const gs_config *config);

/* Makes `memory` the config's to free, and returns it. */
void *gs_config_keep(gs_config *config, void *memory);

/* Has `release(thing)` called when the config is freed. The last to be kept goes first. */
void gs_config_on_free(gs_config *config, void (*release)(void *thing), void *thing);

/* Call when all is read: a key that nobody asked for is a problem too. Logs each problem, and fails
 * with GS_BAD_CONFIG if there was one. */
gs_status gs_config_check(gs_config *config, gs_error *err);

/* ---- Structure ---- */

gs_node *gs_node_get(gs_node *map, const char *key);

/* Notes a problem if `map` is there and lacks the key. */
gs_node *gs_node_require(gs_node *map, const char *key);

/* Also true of a key with no value, which gs_node_get takes as absent. */
bool gs_node_has_key(const gs_node *map, const char *key);

bool gs_node_is_map(const gs_node *node);

/* A list's items. Anything else counts as a list of itself. */
size_t gs_node_item_count(const gs_node *list);
gs_node *gs_node_item(gs_node *list, size_t index);

/* The entries of a map whose keys are the user's own. */
size_t gs_node_entry_count(gs_node *map);
gs_node *gs_node_entry(gs_node *map, size_t index);
char *gs_node_key(const gs_node *entry);

/* ---- Values ---- */

char *gs_node_text(gs_node *node, const char *fallback);
gs_strings gs_node_texts(gs_node *list);

/* Made absolute from the config's folder. */
char *gs_node_path(gs_node *node);

bool gs_node_bool(gs_node *node, bool fallback);
double gs_node_number(gs_node *node, double lowest, double highest, double fallback);
int64_t gs_node_integer(gs_node *node, int64_t lowest, int64_t highest, int64_t fallback);

/* Such as 500ms, 5s, 10m, 2h or 30d; a bare number is seconds. */
int64_t gs_node_duration_ms(gs_node *node, int64_t fallback_ms);
bool gs_duration_parse(const char *text, int64_t *out_ms);

/* Such as 64MB or 2GB, counted in powers of 1024. */
int64_t gs_node_size_bytes(gs_node *node, int64_t lowest, int64_t highest, int64_t fallback);
bool gs_size_parse(const char *text, int64_t *out_bytes);

/* The index of the value among `choices`, which ends with NULL; the first is the fallback. */
int gs_node_choice(gs_node *node, const char *const *choices);

/* ---- Problems ---- */

void gs_node_complain(gs_node *node, const char *format, ...) GS_PRINTF(2);

/* For a value that only some commands need. If `node` reads an environment variable that is not
 * set, withdraws that problem and returns the variable's name; the value must then not be used. */
const char *gs_node_allow_unset_variable(gs_node *node);

/* Whether nothing in `node` has had a problem or is an unknown key. True of NULL. */
bool gs_node_is_sound(const gs_node *node);

/* Notes a problem that was found by using `section`'s settings: at the value that the message
 * quotes first, or else at the file that it names, or else at the section. */
void gs_node_blame(gs_node *section, const gs_error *err);
