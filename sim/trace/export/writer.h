/* What the parts of the writer share. */
#pragma once

#include "trace/export/grid_rule.h"

/* write_listing.c. Adds the header and the code, and gives each region's name as the text has it. */
const char **write_listing(const Trace *trace, Arena *arena, Buffer *text);

/* write_paths.c. Adds the statements that take each warp along the rule's paths, `indent` levels in. */
void write_paths(const Folder *folder, const char **buffer_names, const GridRule *rule, int indent,
                 Buffer *text);
