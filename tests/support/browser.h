/* Drives one tab of headless Chromium over its DevTools pipe. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

bool browser_is_installed(void);
void browser_start(void);
void browser_stop(void);

/* Returns once the page has loaded. `fragment` may be "". */
void browser_open(const char *path, const char *fragment);

/* The value of a JavaScript expression, which lasts until browser_stop. The test fails if it throws. */
__attribute__((format(printf, 1, 2))) json_t *browser_evaluate(const char *format, ...);
/* The text of the first element that the selector finds, and how many it finds. */
const char *browser_text(const char *selector);
int browser_count(const char *selector);

/* As a user would: with the mouse, at a share of the element's width and half its height, or by a key's name.
 */
void browser_click(const char *selector, double across);
void browser_press(const char *key);

/* Fails the test if a page has logged anything, thrown, or asked for anything but its own file. */
void browser_assert_quiet(void);
