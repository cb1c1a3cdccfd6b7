/* Applies the journal's rows to the search index. */
#pragma once
#include "catalog/search/index.h"

typedef struct {
    gs_db *db;
    gs_words *words;
    gs_search_index_state state;
} gs_indexer;

/* Puts rows of the journal into the index. They may come in any order, and more than once. */
gs_journal_visitor gs_indexer_add;
