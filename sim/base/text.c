#include "base/text.h"

void text_replace(Buffer *text, const char *old, const char *replacement)
{
    Buffer replaced = {0};
    const char *at = buffer_text(text);
    for (const char *found; (found = strstr(at, old)); at = found + strlen(old)) {
        buffer_add(&replaced, at, (size_t)(found - at));
        buffer_puts(&replaced, replacement);
    }
    buffer_puts(&replaced, at);
    buffer_free(text);
    *text = replaced;
}
