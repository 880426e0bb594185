#include "model/card_names.h"

#include <regex.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/text.h"

enum { MAX_NAME = 64 };

typedef struct {
    char text[MAX_NAME];
} Squeezed;

/* In lower case, without punctuation or the words that do not tell one card from another. Empty if too long.
 */
static Squeezed card_name_squeeze(const char *typed)
{
    static const char *const FILLERS[] = {"nvidia", "geforce", "tesla", "hbm3e", "hbm3",
                                          "sxm4",   "sxm5",    "sxm6",  "sxm",   "gpu"};
    Squeezed name = {0};
    size_t length = 0;
    for (; *typed; typed++) {
        if (length + 1 == MAX_NAME) return (Squeezed){0};
        if (isalnum((unsigned char)*typed)) name.text[length++] = (char)tolower((unsigned char)*typed);
    }
    for (size_t i = 0; i < COUNT_OF(FILLERS); i++) {
        char *filler = strstr(name.text, FILLERS[i]), *rest = filler ? filler + strlen(FILLERS[i]) : NULL;
        if (filler) memmove(filler, rest, strlen(rest) + 1);
    }
    return name;
}

bool card_name_means(const char *typed, const char *name, const char *description)
{
    Squeezed wanted = card_name_squeeze(typed), described = card_name_squeeze(description);
    return *wanted.text && (strcmp(wanted.text, name) == 0 || strcmp(wanted.text, described.text) == 0 ||
                            (starts_with(name, "rtx") && strcmp(wanted.text, name + strlen("rtx")) == 0));
}

static bool matches_whole(const char *pattern, const char *text)
{
    regex_t compiled;
    regmatch_t match;
    if (regcomp(&compiled, pattern, REG_EXTENDED) != 0) return false;
    bool is_whole = regexec(&compiled, text, 1, &match, 0) == 0 && match.rm_so == 0 && !text[match.rm_eo];
    regfree(&compiled);
    return is_whole;
}

unsigned card_name_arch(const char *typed)
{
    Squeezed name = card_name_squeeze(typed);
    bool is_arch = matches_whole("(sm|compute|cc)([5-9]|1[0-9])[0-9][af]?", name.text) ||
                   matches_whole("([5-9]|1[0-9])[.][0-9]", typed);
    return is_arch ? (unsigned)strtoul(strpbrk(name.text, "0123456789"), NULL, 10) : 0;
}

const char *card_for_arch(unsigned arch)
{
    static const struct {
        unsigned arch;
        const char *model;
    } USUAL_CARDS[] = {
#define USUAL(...) {__VA_ARGS__},
#define KIN(...)
#include "model/cards.def"
#undef KIN
#undef USUAL
    };
    size_t row = COUNT_OF(USUAL_CARDS) - 1;
    while (row && USUAL_CARDS[row].arch > arch) row--;
    return USUAL_CARDS[row].model;
}

const char *card_nearest(const char *typed)
{
    static const struct {
        const char *pattern, *model;
    } FAMILIES[] = {
#define USUAL(...)
#define KIN(...) {__VA_ARGS__},
#include "model/cards.def"
#undef KIN
#undef USUAL
    };
    Squeezed name = card_name_squeeze(typed);
    for (size_t i = 0; i < COUNT_OF(FAMILIES); i++)
        if (matches_whole(FAMILIES[i].pattern, name.text)) return FAMILIES[i].model;
    return NULL;
}
