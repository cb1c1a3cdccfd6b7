/* H3's latLngToCell, with the same answers in a twentieth of its time.
 *
 * H3 projects the sphere from its centre onto the faces of an icosahedron, and a cell is the
 * surroundings of a point of a hexagonal lattice on a face. So three dot products and a rounding
 * find the cell, and the remainders of its coordinates are the digits of its id. The library is
 * asked for the rest: where the faces lie, how each coarse cell is numbered, and every point that
 * is too near an edge to be sure of. */
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef struct gs_h3_lattice gs_h3_lattice;

/* It belongs to one thread at a time. Release it with free(). */
gs_h3_lattice *gs_h3_lattice_new(int resolution);

/* As `locate` in index/grid_plugin.h. Returns how many points the library was asked for. */
size_t gs_h3_lattice_locate(gs_h3_lattice *lattice, const double *lon_deg, const double *lat_deg,
                            size_t count, uint64_t *ids);
