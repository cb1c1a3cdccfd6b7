/* The imports that Confluent's serializers expect every reader to have, and so never register:
 * google/type/... and confluent/... */
#pragma once
#include "ingest/protobuf/compiler.h"

bool gs_proto_find_known_file(const char *name, gs_proto_file *out);
