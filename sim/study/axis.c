#include "study/axis.h"

#include <string.h>

#include "base/words.h"
#include "model/model_file.h"

typedef enum { KEY_GPU, KEY_BLOCK, KEY_DEFINE, KEY_MODEL } KeyKind;

static const char DEFINE_PREFIX[] = "define.";

static KeyKind key_kind(const char *key)
{
    if (strcasecmp(key, "gpu") == 0) return KEY_GPU;
    if (strcasecmp(key, "block") == 0) return KEY_BLOCK;
    return strncasecmp(key, DEFINE_PREFIX, strlen(DEFINE_PREFIX)) == 0 ? KEY_DEFINE : KEY_MODEL;
}

static bool check_key(const char *key, Diag *diag)
{
    static const char *const plain_keys[] = {"block", "gpu"};
    if (key_kind(key) == KEY_DEFINE && !key[strlen(DEFINE_PREFIX)])
        return diag_fail(diag, "name the macro, as in --vary define.TILE=4,8");
    if (key_kind(key) != KEY_MODEL) return true;
    ParamId id;
    if (strchr(key, '.')) return machine_find_key(key, NULL, &id, diag);
    if (strcasecmp(key, "cap") == 0 || strcasecmp(key, "caps") == 0)
        return diag_fail(diag, "caps have a flag of their own, as in --caps 32..128:8");
    const char *nearest = nearest_word(key, plain_keys, COUNT_OF(plain_keys));
    if (nearest) return diag_fail(diag, "cannot vary '%s'; did you mean '%s'?", key, nearest);
    if (key[strspn(key, "abcdefghijklmnopqrstuvwxyz0123456789_")])
        return diag_fail(diag, "cannot vary '%s'; for a macro, write define.%s", key, key);
    return machine_find_key(key, NULL, &id, diag);
}

bool axis_parse(const char *text, Arena *arena, Axis *axis, Diag *diag)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return diag_fail(
            diag, "--vary takes KEY=A,B,C, such as block=128,256 or l2.latency=200,400; not '%s'", text);
    axis->key = arena_strndup(arena, text, (size_t)(equals - text));
    WordList keys = list_split(axis->key, '+', arena);
    for (size_t i = 0; i < keys.count; i++)
        if (!check_key(keys.items[i], diag)) return false;
    return list_expand(equals + 1, arena, &axis->values, diag);
}

bool machine_configure(const char *name, WordList assignments, Machine *machine, Diag *diag)
{
    return model_load(name, machine, diag) && machine_assign(machine, assignments, diag);
}

bool machine_assign(Machine *machine, WordList assignments, Diag *diag)
{
    for (size_t i = 0; i < assignments.count; i++)
        if (!machine_set(machine, assignments.items[i], diag)) return false;
    return machine_check(machine, diag);
}

/* One key of one axis. */
typedef struct {
    const char *name;
    size_t axis;
} Key;

typedef VEC(Key) Keys;

static bool collect_keys(const Axis *axes, size_t axis_count, Arena *arena, Keys *keys, Diag *diag)
{
    for (size_t axis = 0; axis < axis_count; axis++) {
        WordList names = list_split(axes[axis].key, '+', arena);
        for (size_t i = 0; i < names.count; i++) {
            for (size_t old = 0; old < keys->count; old++)
                if (strcasecmp(keys->items[old].name, names.items[i]) == 0)
                    return diag_fail(diag, "%s is varied twice; list all its values in one flag",
                                     names.items[i]);
            VEC_PUSH(keys, (Key){names.items[i], axis});
        }
    }
    return true;
}

static void append(WordList *list, const char *word, Arena *arena)
{
    const char **items = ARENA_NEW(arena, const char *, list->count + 1);
    for (size_t i = 0; i < list->count; i++) items[i] = list->items[i];
    items[list->count] = word;
    *list = (WordList){items, list->count + 1};
}

static bool apply_keys(const StudyBase *base, const Keys *keys, Arena *arena, Setting *setting, Diag *diag)
{
    const char *gpu = base->gpu;
    WordList assignments = base->assignments;
    Request *request = &setting->request;
    *request = base->request;
    for (size_t i = 0; i < keys->count; i++) {
        const char *key = keys->items[i].name, *value = setting->values[keys->items[i].axis];
        switch (key_kind(key)) {
        case KEY_GPU: gpu = value; break;
        case KEY_MODEL: append(&assignments, arena_format(arena, "%s=%s", key, value), arena); break;
        case KEY_DEFINE:
            append(&request->nvcc_flags, arena_format(arena, "-D%s=%s", key + strlen(DEFINE_PREFIX), value),
                   arena);
            break;
        case KEY_BLOCK:
            if (!dim3_parse(value, "a block size", NULL, &request->resized_block, diag)) return false;
        }
    }
    return machine_configure(gpu, assignments, &setting->machine, diag);
}

/* Settings that differ in a fixed latency all have their stall counts derived, so that they differ in nothing
 * else. */
static void derive_alike(Setting *settings, size_t count)
{
    bool any = false;
    for (size_t i = 0; i < count; i++) any |= settings[i].machine.fixed_latencies_changed;
    for (size_t i = 0; i < count; i++) settings[i].machine.fixed_latencies_changed = any;
}

bool settings_expand(const StudyBase *base, const Axis *axes, size_t axis_count, Arena *arena,
                     Setting **settings, size_t *count, Diag *diag)
{
    *count = 1;
    for (size_t axis = 0; axis < axis_count; axis++)
        if ((*count *= axes[axis].values.count) > SETTING_LIMIT)
            return diag_fail(diag, "a study may have %d combinations of --vary values", SETTING_LIMIT);
    *settings = ARENA_NEW(arena, Setting, *count);
    Keys keys = {0};
    bool ok = collect_keys(axes, axis_count, arena, &keys, diag);
    for (size_t i = 0; ok && i < *count; i++) {
        Setting *setting = &(*settings)[i];
        setting->values = ARENA_NEW(arena, const char *, axis_count);
        for (size_t axis = axis_count, rest = i; axis-- > 0; rest /= axes[axis].values.count)
            setting->values[axis] = axes[axis].values.items[rest % axes[axis].values.count];
        ok = apply_keys(base, &keys, arena, setting, diag);
    }
    VEC_FREE(&keys);
    derive_alike(*settings, *count);
    return ok;
}
