#include "report/timeline.h"

#include <inttypes.h>
#include <string.h>

#include "isa/print.h"
#include "report/json.h"
#include "report/table.h"

enum { TICK_CYCLES = 10, BAND_CYCLES = 60, SHOWN_BANDS = 4, SHOWN_ROWS = 32, LISTED_ISSUES = 24 };

static const char ISSUE_LETTER = '#';
static const char ISSUE_MEANING[] = "issues an instruction";
static const char STALL_LETTERS[] = {
    [STALL_NOT_SELECTED] = '.',  [STALL_DEPENDENCY] = 'd', [STALL_PIPE] = 'p',   [STALL_BANKS] = 'r',
    [STALL_SHORT_LATENCY] = 'x', [STALL_SHARED] = 's',     [STALL_LOCAL] = 'l',  [STALL_GLOBAL] = 'g',
    [STALL_MEMORY_QUEUE] = 'q',  [STALL_BARRIER] = 'b',    [STALL_BRANCH] = 'j', [STALL_FETCH] = 'i',
};
_Static_assert(COUNT_OF(STALL_LETTERS) == STALL_COUNT, "each stall reason needs a letter");

static const char *const CHOICE_WORDS[] = {
    [CHOSEN_SAME_WARP] = "it issued last",    [CHOSEN_YOUNGEST] = "youngest ready",
    [CHOSEN_OLDEST] = "oldest ready",         [CHOSEN_NEXT_IN_TURN] = "next in turn",
    [CHOSEN_BY_BLOCK] = "drawn by block age",
};

static char moment_letter(const Moment *moment)
{
    if (!moment) return ' ';
    if (moment->issued) return ISSUE_LETTER;
    return STALL_LETTERS[moment->why];
}

const char *inst_text(const Inst *inst, Arena *arena)
{
    Buffer text = {0};
    inst_print(inst, NULL, &text);
    const char *kept = arena_strdup(arena, buffer_text(&text));
    buffer_free(&text);
    return kept;
}

CycleRange timeline_text_cycles(const Sweep *sweep)
{
    Cycle bands = SHOWN_ROWS / sweep->rows->prediction.occupancy.warps_per_sm;
    return timeline_choose_cycles(sweep, sweep->rows, BAND_CYCLES * MAX(1, MIN(bands, SHOWN_BANDS)));
}

typedef struct {
    const Timeline *timeline;
    Terminal *out;
    int label_width;
    unsigned scheduler_count;
} Chart;

static const char *warp_label(const WarpHistory *warp, Terminal *out)
{
    return text_format(out, "b%" PRIu64 " w%u", warp->block, warp->warp);
}

static void print_ruler(const Chart *chart, CycleRange band)
{
    Buffer ruler = {0};
    buffer_printf(&ruler, "  %-*s ", chart->label_width, "cycle");
    size_t start = ruler.size;
    for (Cycle cycle = band.from; cycle < band.until; cycle += TICK_CYCLES)
        buffer_printf(&ruler, "%*s%" PRId64, (int)(start + (size_t)(cycle - band.from) - ruler.size), "",
                      cycle);
    terminal_newline(chart->out);
    terminal_put(chart->out, STYLE_FAINT, ruler.data);
    terminal_newline(chart->out);
    buffer_free(&ruler);
}

static void print_warp(const Chart *chart, const WarpHistory *warp, CycleRange band)
{
    Terminal *out = chart->out;
    Cycle until = MIN(band.until, warp->first + (Cycle)warp->moments.count);
    if (until <= MAX(band.from, warp->first)) return;
    terminal_put(out, STYLE_PLAIN, text_format(out, "  %-*s ", chart->label_width, warp_label(warp, out)));
    for (Cycle cycle = band.from; cycle < until; cycle++) {
        char letter[] = {moment_letter(warp_moment(warp, cycle)), '\0'};
        terminal_put(out, *letter == ISSUE_LETTER ? STYLE_GOOD : STYLE_PLAIN, letter);
    }
    terminal_newline(out);
}

static void print_band(const Chart *chart, CycleRange band)
{
    const WarpHistory *warps = chart->timeline->warps.items;
    print_ruler(chart, band);
    for (unsigned scheduler = 0; scheduler < chart->scheduler_count; scheduler++) {
        if (chart->scheduler_count > 1)
            terminal_put(chart->out, STYLE_FAINT, text_format(chart->out, "  scheduler %u\n", scheduler));
        for (size_t i = 0; i < chart->timeline->warps.count; i++)
            if (warps[i].scheduler == scheduler) print_warp(chart, &warps[i], band);
    }
}

static void print_legend(const Timeline *timeline, Terminal *out)
{
    bool seen[STALL_COUNT] = {0};
    for (size_t i = 0; i < timeline->warps.count; i++) {
        const WarpHistory *warp = &timeline->warps.items[i];
        for (const Moment *moment = warp->moments.items; moment < warp->moments.items + warp->moments.count;
             moment++)
            if (!moment->issued) seen[moment->why] = true;
    }
    terminal_newline(out);
    terminal_paragraph(out, text_format(out, "  %c  ", ISSUE_LETTER), "%s", ISSUE_MEANING);
    for (StallReason why = 0; why < STALL_COUNT; why++)
        if (seen[why])
            terminal_paragraph(out, text_format(out, "  %c  ", STALL_LETTERS[why]), "%s", stall_meaning(why));
}

static void print_issues(const WarpHistory *warp, const Program *program, Terminal *out)
{
    Table table = {.indent = 2};
    table_column(&table, "cycle", COLUMN_RIGHT);
    table_column(&table, "instruction", COLUMN_ELASTIC);
    table_column(&table, "chosen as", COLUMN_LEFT);
    unsigned issues = 0;
    for (size_t i = 0; i < warp->moments.count; i++) {
        const Moment *moment = &warp->moments.items[i];
        if (!moment->issued || ++issues > LISTED_ISSUES) continue;
        table_row(&table, STYLE_PLAIN);
        table_cell(&table, text_format(out, "%" PRId64, warp->first + (Cycle)i));
        table_cell(&table, inst_text(&program->insts[moment->inst], &out->scratch));
        table_cell(&table, CHOICE_WORDS[moment->why]);
    }
    terminal_heading(out,
                     text_format(out, "What block %" PRIu64 ", warp %u issued", warp->block, warp->warp));
    table_print(&table, out);
    if (issues > LISTED_ISSUES) terminal_paragraph(out, "  ", "and %u more", issues - LISTED_ISSUES);
}

static const WarpHistory *first_to_issue(const Timeline *timeline)
{
    for (Cycle cycle = timeline->cycles.from; cycle < timeline->cycles.until; cycle++)
        for (size_t i = 0; i < timeline->warps.count; i++) {
            const Moment *moment = warp_moment(&timeline->warps.items[i], cycle);
            if (moment && moment->issued) return &timeline->warps.items[i];
        }
    return NULL;
}

void timeline_text(const Timeline *timeline, const Program *program, Terminal *out)
{
    CycleRange cycles = timeline->cycles;
    if (!timeline->warps.count) {
        terminal_heading(out, "Timeline");
        terminal_paragraph(out, "  ",
                           "No warp is on the SM in those cycles; choose earlier ones with --cycles.");
        return;
    }
    Chart chart = {timeline, out, (int)strlen("cycle"), 0};
    for (size_t i = 0; i < timeline->warps.count; i++) {
        const WarpHistory *warp = &timeline->warps.items[i];
        chart.label_width = MAX(chart.label_width, (int)strlen(warp_label(warp, out)));
        chart.scheduler_count = MAX(chart.scheduler_count, warp->scheduler + 1);
    }
    terminal_heading(
        out, text_format(out, "Timeline, cycles %" PRId64 " to %" PRId64, cycles.from, cycles.until - 1));
    terminal_paragraph(out, "  ", "A row is a warp (b block, w warp). --cycles FIRST..LAST shows others.");
    Cycle room = ((Cycle)out->width - chart.label_width - 3) / TICK_CYCLES * TICK_CYCLES;
    Cycle width = MAX(TICK_CYCLES, MIN(room, BAND_CYCLES));
    for (Cycle from = cycles.from; from < cycles.until; from += width)
        print_band(&chart, (CycleRange){from, MIN(from + width, cycles.until)});
    print_legend(timeline, out);
    const WarpHistory *first = first_to_issue(timeline);
    if (first) print_issues(first, program, out);
}

static void name_inst(json_t *texts, const Program *program, uint32_t inst, Arena *arena)
{
    const char *key = arena_format(arena, "%u", inst);
    if (!json_object_get(texts, key))
        json_object_set_new(texts, key, json_text(inst_text(&program->insts[inst], arena)));
}

static json_t *warp_json(const WarpHistory *warp, const Program *program, json_t *texts, Arena *arena)
{
    char *states = ARENA_NEW(arena, char, warp->moments.count + 1);
    json_t *insts = json_array(), *choices = json_array();
    for (size_t i = 0; i < warp->moments.count; i++) {
        const Moment *moment = &warp->moments.items[i];
        states[i] = moment_letter(moment);
        if (moment->issued) json_array_append_new(choices, json_integer(moment->why));
        if (!moment->issued && i + 1 < warp->moments.count) continue;
        json_array_append_new(insts, json_integer(moment->inst));
        name_inst(texts, program, moment->inst, arena);
    }
    return json_pack("{sI si si si sI ss so so}", "block", (json_int_t)warp->block, "warp", (int)warp->warp,
                     "slot", (int)warp->slot, "scheduler", (int)warp->scheduler, "first_cycle",
                     (json_int_t)warp->first, "states", states, "insts", insts, "choices", choices);
}

json_t *timeline_json(const Timeline *timeline, const Program *program)
{
    Arena arena = {0};
    json_t *warps = json_array(), *texts = json_object(), *choices = json_array();
    for (size_t i = 0; i < timeline->warps.count; i++)
        json_array_append_new(warps, warp_json(&timeline->warps.items[i], program, texts, &arena));
    for (size_t i = 0; i < COUNT_OF(CHOICE_WORDS); i++)
        json_array_append_new(choices, json_string(CHOICE_WORDS[i]));
    arena_free(&arena);
    return json_pack("{sI sI so so so}", "first_cycle", (json_int_t)timeline->cycles.from, "cycle_count",
                     (json_int_t)(timeline->cycles.until - timeline->cycles.from), "warps", warps,
                     "inst_texts", texts, "choice_texts", choices);
}

static json_t *state_json(const char *key, char letter, const char *meaning)
{
    return json_pack("{ss ss# ss}", "key", key, "letter", &letter, 1, "meaning", meaning);
}

json_t *timeline_legend_json(void)
{
    json_t *legend = json_pack("[o]", state_json("issued", ISSUE_LETTER, ISSUE_MEANING));
    for (StallReason why = 0; why < STALL_COUNT; why++)
        json_array_append_new(legend, state_json(stall_key(why), STALL_LETTERS[why], stall_meaning(why)));
    return legend;
}
