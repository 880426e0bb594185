#include "toolchain/token.h"

#include <ctype.h>

#include "toolchain/text.h"

static const char *skip_continued_line(const char *text)
{
    do text += 1 + line_length(text + 1);
    while (*text && text[-1] == '\\');
    return text;
}

static const char *skip_between_tokens(const char *text)
{
    for (;;) {
        text += strspn(text, " \t\n\f\v");
        if (*text == '#' || starts_with(text, "//")) {
            text = skip_continued_line(text);
        } else if (starts_with(text, "/*")) {
            const char *end = strstr(text + 2, "*/");
            text = end ? end + 2 : text + strlen(text);
        } else {
            return text;
        }
    }
}

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '.' || c == '%' || c == '$';
}

Token token_at(const char *text)
{
    const char *start = skip_between_tokens(text), *end = start;
    if (is_in_word(*start)) {
        while (is_in_word(*end) || (*end == '\'' && isdigit((unsigned char)*start))) end++;
    } else if (*start == '"' || *start == '\'') {
        for (end++; *end && *end != *start && *end != '\n'; end++) end += *end == '\\' && end[1];
        end += *end == *start;
    } else {
        end += *start != '\0';
    }
    return (Token){start, (size_t)(end - start)};
}

Token token_next(Token token)
{
    return token_at(token.text + token.length);
}

bool token_is(Token token, const char *text)
{
    return *token.text == *text && strlen(text) == token.length &&
           memcmp(token.text, text, token.length) == 0;
}

Token token_closing(Token opening)
{
    Token token = opening;
    for (size_t depth = 0; token.length; token = token_next(token)) {
        if (strchr("([{", *token.text)) depth++;
        if (strchr(")]}", *token.text) && depth-- <= 1) break;
    }
    return token;
}
