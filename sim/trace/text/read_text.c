/* trace := "regsim" "trace" version { header | let } ( { statement } | listing { statement } ) */
#include <inttypes.h>
#include <string.h>

#include "trace/text/reader.h"

const char *trace_space_name(Space space)
{
    static const char *const NAMES[] = {
        [SPACE_NONE] = "global",   [SPACE_GLOBAL] = "global",  [SPACE_LOCAL] = "local",
        [SPACE_SHARED] = "shared", [SPACE_CONSTANT] = "const", [SPACE_GENERIC] = "global"};
    return NAMES[space];
}

const char *trace_role_name(Role role)
{
    static const char *const NAMES[] = {[ROLE_SPILL] = "spill",
                                        [ROLE_REFILL] = "refill",
                                        [ROLE_REMATERIALISE] = "recompute",
                                        [ROLE_MOVE] = "move"};
    return NAMES[role];
}

const char *trace_sync_name(SyncKind kind)
{
    static const char *const NAMES[] = {[SYNC_ARRIVE] = "arrive",
                                        [SYNC_EXPECT] = "expect",
                                        [SYNC_DELIVER] = "deliver",
                                        [SYNC_WAIT] = "wait",
                                        [SYNC_SLEEP] = "sleep"};
    return NAMES[kind];
}

static Scanner scanner_at_start(const char *text, const char *name, Diag *diag)
{
    Scanner scan = {.source = {name, text}, .at = text, .line_start = text, .line = 1, .diag = diag};
    scan_to_statement(&scan);
    return scan;
}

bool text_trace_recognise(const char *text)
{
    Scanner scan = scanner_at_start(text, "", NULL);
    return scan_keyword(&scan, "regsim") || scan_keyword(&scan, "grid") || scan_keyword(&scan, "block") ||
           (scan_keyword(&scan, "kernel") && (scan_peek_word(&scan).length || *scan.at == '"'));
}

static bool read_version(TraceReader *reader)
{
    Scanner *scan = &reader->scan;
    const char *at = scan->at;
    if (!scan_keyword(scan, "regsim") || !scan_keyword(scan, "trace"))
        return scan_fail(scan, at, "a trace starts with the line 'regsim trace %d'", TRACE_VERSION);
    at = scan_here(scan);
    uint64_t version;
    if (!scan_number_in(scan, 1, UINT32_MAX, "the format's version", &version)) return false;
    if (version > TRACE_VERSION)
        return scan_fail(
            scan, at, "this trace is of version %" PRIu64 ", and this regsim reads up to %d: update regsim",
            version, TRACE_VERSION);
    reader->version = version;
    return scan_expect_statement_end(scan);
}

bool require_version_2(TraceReader *reader, const char *at)
{
    return reader->version >= 2 ||
           scan_fail(&reader->scan, at,
                     "this needs version 2 of the format: start the file with 'regsim trace 2'");
}

static bool read_header(TraceReader *reader)
{
    Scanner *scan = &reader->scan;
    for (bool found = true; found;) {
        scan_to_statement(scan);
        if (word_is(scan_peek_word(scan), "let") ? !read_statement(reader)
                                                 : !read_header_statement(reader, &found))
            return false;
    }
    return finish_header(reader);
}

void hand_over_code(TraceReader *reader)
{
    Program *program = reader->program;
    Arena *arena = &program->arena;
    program->inst_count = reader->insts.count;
    program->insts = arena_copy(arena, reader->insts.items, reader->insts.count, sizeof(Inst));
    program->file_count = reader->files.count;
    program->files = arena_copy(arena, reader->files.items, reader->files.count, sizeof(char *));
    program->register_name_count = reader->register_names.count;
    if (reader->register_names.count)
        program->register_names =
            arena_copy(arena, reader->register_names.items, reader->register_names.count, sizeof(char *));
}

static bool read_code(TraceReader *reader)
{
    Scanner *scan = &reader->scan;
    reader->typed = !scan_keyword(scan, "code");
    if (!reader->typed &&
        (!check_recorded_launch(&reader->stated, reader->options, scan->source.name, scan->diag) ||
         !read_listing(reader)))
        return false;
    if (!read_statements(reader)) return false;
    if (*scan->at) return scan_fail(scan, scan->at, "this brace closes nothing");
    if (reader->typed) return finish_typed_code(reader);
    return reader->script->root ||
           scan_fail(scan, scan->at, "the code has no path after it, such as the line 'B0'");
}

/* The file's name without its folder and suffix. */
static const char *default_name(Arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *dot = strrchr(name, '.');
    return arena_strndup(arena, name, dot && dot != name ? (size_t)(dot - name) : strlen(name));
}

static void free_reader(TraceReader *reader)
{
    name_table_free(&reader->buffer_names);
    name_table_free(&reader->value_names);
    name_table_free(&reader->object_names);
    VEC_FREE(&reader->objects);
    VEC_FREE(&reader->syncs);
    VEC_FREE(&reader->buffers);
    VEC_FREE(&reader->bindings);
    VEC_FREE(&reader->insts);
    VEC_FREE(&reader->patterns);
    VEC_FREE(&reader->values);
    VEC_FREE(&reader->register_names);
    VEC_FREE(&reader->files);
}

bool text_trace_read(const char *text, const char *name, const TraceOptions *options, TraceFile *file,
                     Diag *diag)
{
    Program *program = &file->program;
    Script *script = script_new(program);
    script->source = (TraceSource){arena_strdup(&script->arena, name), arena_strdup(&script->arena, text)};
    file->trace.paths = &script->paths;
    program->name = default_name(&program->arena, name);

    TraceReader reader = {.scan = scanner_at_start(script->source.text, name, diag),
                          .program = program,
                          .script = script,
                          .options = options,
                          .tail = &script->root};
    bool read = read_version(&reader) && read_header(&reader) && read_code(&reader);
    if (read) {
        script_finish(script);
        file->is_typed = reader.typed;
        if (!reader.typed) script_check_ending(script, diag);
        file->trace.launch = script->launch;
        file->trace.region_count = reader.buffers.count;
        file->trace.regions =
            arena_copy(&program->arena, reader.buffers.items, reader.buffers.count, sizeof(Region));
    }
    free_reader(&reader);
    return read;
}
