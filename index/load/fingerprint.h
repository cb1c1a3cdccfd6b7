/* Recognising a file of features without reading them. */
#pragma once
#include "index/load/cell_file.h"
#include "index/load/layer_file.h"

/* A 128-bit hash, in hexadecimal, of all that decides which features a load gives: the names and
 * bytes of the dataset's files, and the settings that say how to read them. */
typedef struct {
    char text[33]; /* empty for a dataset that cannot be recognised, such as a pipe */
    size_t bytes;  /* of the dataset's files */
} gs_dataset_fingerprint;

gs_dataset_fingerprint gs_layer_file_fingerprint(const gs_layer_options *options);
gs_dataset_fingerprint gs_cell_file_fingerprint(const gs_cell_options *options);

/* A hash of the code that does the loading: this program, the versions of GDAL, GEOS and PROJ,
 * their environment variables, and PROJ's files. */
uint64_t gs_loader_fingerprint(void);
