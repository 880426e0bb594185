/* A build's code for the page: register pressure, instructions, source lines and live ranges. */
#pragma once

#include <jansson.h>

#include "study/row.h"

/* For a row whose code has been read; page/types.d.ts describes the result as Listing. The pressure covers
 * all the code. The rest covers as much of the most executed part as fits in about `budget` bytes. */
json_t *code_json(const Subject *subject, const Row *row, size_t budget);
