/* Finds a kernel's declarations in CUDA source, without preprocessing it. */
#pragma once

#include "base/buffer.h"

/* The parameter list of the first kernel that is called `identifier`, or NULL. */
const char *source_parameters(const char *source, const char *identifier);

/* The source with `attribute` on each declaration of that kernel, in place of any __launch_bounds__ or
 * __maxnreg__, and with `statement` first in its body. Empty when the source has no such definition. */
Buffer source_with_attribute(const char *source, const char *identifier, const char *attribute,
                             const char *statement);
