/* Joins the files of page/ and the data into one HTML text. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"

void page_html(const json_t *data, Buffer *html);
