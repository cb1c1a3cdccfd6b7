/* The tree that config_load.c builds and config.c reads. */
#pragma once
#include "core/config.h"

typedef struct {
    const gs_node *node;
    size_t line;
    char *text;
} gs_config_problem;

typedef struct {
    void (*release)(void *thing);
    void *thing;
} gs_config_resource;

struct gs_config {
    char *path, *folder;
    gs_node *root;
    GS_LIST(gs_node *) nodes;
    GS_LIST(gs_config_resource) kept;
    GS_LIST(gs_config_problem) problems;
};

struct gs_node {
    enum {
        GS_NODE_EMPTY,
        GS_NODE_TEXT,
        GS_NODE_LIST,
        GS_NODE_MAP
    } kind;
    gs_config *config;
    gs_node *parent;
    size_t line;
    char *key, *text;
    char *unset_variable; /* its name, if that is why the node is faulty */
    GS_LIST(gs_node *) children;
    GS_LIST(const char *) asked_keys;
    bool was_read, is_faulty;
};
