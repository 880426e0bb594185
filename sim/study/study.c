#include "study/study.h"

#include <string.h>

#include "base/words.h"

enum { MOST_SHARDS = 1000000 };

typedef struct {
    Study *study;
    const VariantList *variants;
    const Subject **subject_of; /* by setting */
    /* The shard, in units of which each setting has `units`, from the start of the first setting. */
    size_t units, first_unit, end_unit;
    size_t next;    /* the setting of task 0 */
    Workers inside; /* for each sweep */
} Plan;

bool shard_parse(const char *text, Shard *shard, Diag *diag)
{
    Arena arena = {0};
    WordList parts = list_split(text, '/', &arena);
    int64_t index = 0, count = 0;
    bool ok = (parts.count == 2 || diag_fail(diag, "--shard takes I/N, such as 1/4; not '%s'", text)) &&
              parse_integer(parts.items[1], 1, MOST_SHARDS, "the number of shards", NULL, &count, diag) &&
              parse_integer(parts.items[0], 1, count, "the shard", NULL, &index, diag);
    arena_free(&arena);
    *shard = (Shard){(size_t)index, (size_t)count};
    return ok;
}

const char *study_label(const Study *study, size_t index, Arena *arena)
{
    const char *label = "";
    for (size_t axis = 0; axis < study->axis_count; axis++)
        label = arena_format(arena, "%s%s%s=%s", label, axis ? ", " : "", study->axes[axis].key,
                             study->settings[index].values[axis]);
    return label;
}

static bool fail_at_setting(const Study *study, size_t index, Diag *diag)
{
    Arena arena = {0};
    if (study->axis_count) diag_add_context(diag, "with %s", study_label(study, index, &arena));
    arena_free(&arena);
    return false;
}

static bool can_share(const Subject *subject, const Setting *opened, const Setting *setting)
{
    const Request *a = &opened->request, *b = &setting->request;
    for (size_t i = 0; i < a->nvcc_flags.count; i++)
        if (strcmp(a->nvcc_flags.items[i], b->nvcc_flags.items[i]) != 0) return false;
    return memcmp(&a->resized_block, &b->resized_block, sizeof(Dim3)) == 0 &&
           (subject->trace || opened->machine.chip_arch == setting->machine.chip_arch);
}

static bool open_subjects(Plan *plan, Diag *diag)
{
    Study *study = plan->study;
    const Setting **opened_for = ARENA_NEW(&study->arena, const Setting *, study->count);
    for (size_t i = 0; i < study->count; i++) {
        const Setting *setting = &study->settings[i];
        size_t known = 0;
        while (known < study->subjects.count &&
               !can_share(study->subjects.items[known], opened_for[known], setting))
            known++;
        if (known == study->subjects.count) {
            Subject *subject = subject_open(&setting->request, &setting->machine, diag);
            if (!subject) return i ? fail_at_setting(study, i, diag) : false;
            VEC_PUSH(&study->subjects, subject);
            opened_for[known] = setting;
        }
        plan->subject_of[i] = study->subjects.items[known];
    }
    return true;
}

static void warn_of_lone_block_axis(const Study *study, Diag *diag)
{
    const Subject *subject = study->subjects.items[0];
    for (size_t axis = 0; axis < study->axis_count; axis++)
        if (subject->module && strcasecmp(study->axes[axis].key, "block") == 0)
            diag_warn(diag,
                      "assuming that %s does the same work with any block size; if a macro fixes the size, "
                      "vary both, as in --vary block+define.BLOCK=128,256",
                      subject->name);
}

/* A shard that starts or ends within a setting takes that share of its rows. */
static void narrow_to_shard(const Plan *plan, size_t index, Sweep *sweep)
{
    size_t start = index * plan->units, rows = sweep->row_count;
    size_t first = MAX(plan->first_unit, start) - start, end = MIN(plan->end_unit - start, plan->units);
    sweep_narrow(sweep, first * rows / plan->units, end * rows / plan->units);
}

static bool sweep_setting(void *context, size_t task, Diag *diag)
{
    const Plan *plan = context;
    size_t index = plan->next + task;
    Sweep *sweep = &plan->study->sweeps[index];
    sweep_init(sweep, plan->subject_of[index], &plan->study->settings[index].machine);
    sweep->workers = plan->inside;
    bool ok = sweep_build(sweep, plan->variants, diag);
    if (ok) narrow_to_shard(plan, index, sweep);
    ok = ok && sweep_simulate(sweep, diag);
    sweep_drop_code(sweep);
    return ok || fail_at_setting(plan->study, index, diag);
}

/* The first sweep has every thread to itself, and leaves in the cache the builds that the others are likely
 * to share. The others then take a thread each, if they are enough to keep the threads busy. */
static bool sweep_settings(Plan *plan, Workers workers, Diag *diag)
{
    plan->inside = workers;
    if (!sweep_setting(plan, 0, diag)) return false;
    size_t rest = plan->study->count - 1;
    bool side_by_side = rest >= workers.jobs;
    plan->next = 1;
    plan->inside = (Workers){side_by_side ? 1 : workers.jobs, NULL};
    if (!side_by_side) workers.jobs = 1;
    return batch_run(workers, "sweeping", rest, sweep_setting, plan, diag);
}

bool study_run(Study *study, const StudyBase *base, const Axis *axes, size_t axis_count,
               const VariantList *variants, Shard shard, Diag *diag)
{
    *study = (Study){.axes = axes, .axis_count = axis_count};
    size_t total;
    if (!settings_expand(base, axes, axis_count, &study->arena, &study->settings, &total, diag)) return false;
    Plan plan = {.study = study, .variants = variants, .units = shard.count};
    size_t first_setting = (shard.index - 1) * total / shard.count;
    plan.first_unit = (shard.index - 1) * total % shard.count;
    plan.end_unit = plan.first_unit + total;
    study->settings += first_setting;
    study->count = DIVIDE_UP(plan.end_unit, plan.units);
    study->sweeps = ARENA_NEW(&study->arena, Sweep, study->count);
    plan.subject_of = ARENA_NEW(&study->arena, const Subject *, study->count);
    if (!open_subjects(&plan, diag)) return false;
    warn_of_lone_block_axis(study, diag);
    return sweep_settings(&plan, (Workers){MAX(base->request.jobs, 1), base->request.progress}, diag);
}

size_t study_fastest(const Study *study)
{
    size_t fastest = study->count;
    for (size_t i = 0; i < study->count; i++) {
        const Row *row = sweep_choice(&study->sweeps[i]);
        if (row && (fastest == study->count ||
                    row->prediction.time_us < sweep_choice(&study->sweeps[fastest])->prediction.time_us))
            fastest = i;
    }
    return fastest;
}

void study_free(Study *study)
{
    for (size_t i = 0; i < study->count; i++) sweep_free(&study->sweeps[i]);
    for (size_t i = 0; i < study->subjects.count; i++) subject_free(study->subjects.items[i]);
    VEC_FREE(&study->subjects);
    arena_free(&study->arena);
}
