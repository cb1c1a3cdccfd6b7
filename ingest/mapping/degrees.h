/* Angles in degrees, minutes and seconds: 10°30'05.5"E, N 50° 30.1', 8:28:12W, -8 28 12. */
#pragma once
#include "core/buffer.h"

/* The letters of the hemispheres that an angle may name, the positive one of each pair first. */
#define GS_EAST_WEST "EW"
#define GS_NORTH_SOUTH "NS"

/* The angle in degrees, or NaN if the text is no such angle. A plain number is none. */
double gs_degrees_parse(gs_bytes text, const char *hemispheres);
