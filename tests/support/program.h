/* Runs the regsim program as a user would. */
#pragma once

#include <jansson.h>

/* The strings last until the test program ends. */
typedef struct {
    int status; /* the exit status, or 128 plus the signal that ended it */
    const char *out, *err;
} Ran;

/* $REGSIM_PROGRAM, else the regsim of the build folder that holds this test. */
const char *program_path(void);

/* `argv` ends with NULL, and its first word is looked up on PATH. Standard input is empty. */
Ran run_argv(const char *const *argv);

/* run_regsim("sweep", path, "--caps", "32,64") */
#define run_regsim(...) run_argv((const char *const[]){program_path(), __VA_ARGS__, NULL})
/* A line for sh, in which "$REGSIM_PROGRAM" is the program. */
__attribute__((format(printf, 1, 2))) Ran run_shell(const char *format, ...);

/* These fail the test unless it exited with status 0. The JSON lasts until the test program ends. */
const char *output_of(Ran ran);
json_t *json_of(Ran ran);

/* Fails the test unless it exited with `status` and standard error contains `part`. */
void assert_refused(Ran ran, int status, const char *part);

/* assert_contains for text that may have been wrapped: any run of spaces and newlines matches a space. */
void assert_says(const char *text, const char *words);
void assert_fits_width(const char *text, size_t columns);

/* The member at a path such as "variants.0.time_us". The test fails if it is absent or of another type. */
json_t *json_at(json_t *json, const char *path);
double number_at(json_t *json, const char *path);
const char *string_at(json_t *json, const char *path);
