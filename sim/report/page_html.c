#include "report/page_html.h"

#include <assert.h>
#include <string.h>

#include "base/memory.h"
#include "base/resource.h"
#include "base/text.h"
#include "report/json.h"

/* Lines of index.html that are replaced. */
static const char STYLE_LINE[] = "<link rel=\"stylesheet\" href=\"style.css\">\n";
static const char DATA_LINE[] = "<script id=\"data\" type=\"application/json\"></script>\n";
static const char SCRIPT_LINE[] = "<script type=\"module\" src=\"main.js\"></script>\n";

typedef VEC(const Resource *) Modules;

static const Resource *page_file(const char *name, size_t length)
{
    char *path = xformat("sim/report/page/%.*s", (int)length, name);
    const Resource *file = resource_find(path);
    assert(file && "the page names a file that is not embedded");
    free(path);
    return file;
}

static const Resource *named_file(const char *name)
{
    return page_file(name, strlen(name));
}

/* The modules become one, each after those that it imports. So an import must have the form
 * `import { ... } from "./FILE";`, and no two modules may declare the same name. */
static void add_module(const Resource *module, Modules *added, Buffer *html)
{
    static const char from[] = "\"./";
    for (size_t i = 0; i < added->count; i++)
        if (added->items[i] == module) return;
    VEC_PUSH(added, module);
    for (const char *line = module->text; *line; line = next_line(line)) {
        if (starts_with(line, "import ")) {
            line = strstr(line, from) + strlen(from);
            add_module(page_file(line, strcspn(line, "\"")), added, html);
        } else {
            buffer_add(html, line, (size_t)(next_line(line) - line));
        }
    }
}

/* With no '<' in it, no name or source line can end the element that holds the data. */
static int add_escaped(const char *bytes, size_t size, void *html)
{
    for (const char *end = bytes + size, *bracket; bytes < end; bytes = bracket + 1) {
        bracket = memchr(bytes, '<', (size_t)(end - bytes));
        buffer_add(html, bytes, (size_t)((bracket ? bracket : end) - bytes));
        if (!bracket) break;
        buffer_puts(html, "\\u003c");
    }
    return 0;
}

void page_html(const json_t *data, Buffer *html)
{
    Modules added = {0};
    for (const char *line = named_file("index.html")->text; *line; line = next_line(line)) {
        if (starts_with(line, STYLE_LINE)) {
            buffer_printf(html, "<style>\n%s</style>\n", named_file("style.css")->text);
        } else if (starts_with(line, DATA_LINE)) {
            buffer_add(html, line, (size_t)(strchr(line, '>') + 1 - line));
            json_dump_callback(data, add_escaped, html, JSON_COMPACT | JSON_REAL_PRECISION(JSON_DIGITS));
            buffer_puts(html, "</script>\n");
        } else if (starts_with(line, SCRIPT_LINE)) {
            buffer_puts(html, "<script type=\"module\">\n");
            add_module(named_file("main.js"), &added, html);
            buffer_puts(html, "</script>\n");
        } else {
            buffer_add(html, line, (size_t)(next_line(line) - line));
        }
    }
    VEC_FREE(&added);
}
