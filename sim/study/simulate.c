#include "study/simulate.h"

#include <string.h>

static Digest result_key(const Subject *subject, const Candidate *candidate, const Machine *machine,
                         const ProgramEdit *edit)
{
    Digest key = subject->identity;
    digest_add_own_build(&key);
    digest_add_digest(&key, candidate->build.code);
    digest_add(&key, machine->values, sizeof machine->values);
    digest_add_text(&key, machine->name); /* warnings may quote it */
    digest_add_number(&key, machine->fixed_latencies_changed);
    digest_add_number(&key, subject->request.exact);
    digest_add_text(&key, edit ? edit->name : "");
    return key;
}

/* An entry is the Prediction, its instruction profiles, then each warning with a NUL after it. Only the build
 * of regsim that wrote an entry has its key, so the layout is free to change. */
static void store(Cache *cache, Digest key, const Prediction *prediction, const Diag *diag)
{
    Buffer entry = {0};
    buffer_add(&entry, prediction, sizeof *prediction);
    buffer_add(&entry, prediction->insts, prediction->inst_count * sizeof *prediction->insts);
    for (size_t i = 0; i < diag->warnings.count; i++)
        buffer_add(&entry, diag->warnings.items[i], strlen(diag->warnings.items[i]) + 1);
    cache_put(cache, key, entry.data, entry.size);
    buffer_free(&entry);
}

static bool unpack(const Buffer *entry, Prediction *prediction, Diag *diag)
{
    Prediction stored;
    if (entry->size < sizeof stored) return false;
    memcpy(&stored, entry->data, sizeof stored);
    size_t profile_bytes = stored.inst_count * sizeof *stored.insts;
    if (entry->size - sizeof stored < profile_bytes) return false;
    *prediction = stored;
    prediction->insts = memcpy(xcalloc(profile_bytes, 1), entry->data + sizeof stored, profile_bytes);
    for (size_t at = sizeof stored + profile_bytes; at < entry->size; at += strlen(entry->data + at) + 1)
        diag_warn(diag, "%s", entry->data + at);
    return true;
}

static bool load(Cache *cache, Digest key, Prediction *prediction, Diag *diag)
{
    Buffer entry = {0};
    bool found = cache_get(cache, key, &entry) && unpack(&entry, prediction, diag);
    buffer_free(&entry);
    return found;
}

static bool play(const Subject *subject, const Candidate *candidate, const Machine *machine,
                 const ProgramEdit *edit, Prediction *prediction, Diag *diag)
{
    Playback playback;
    Program edited = {0};
    bool ok = playback_open(&playback, subject, candidate, machine, diag);
    if (ok && edit) {
        program_copy(&edited, playback.trace.program);
        edit->apply(&edited);
        playback.trace.program = &edited;
    }
    ok = ok && predict(machine, &playback.trace, &(PredictOptions){.exact = subject->request.exact},
                       prediction, diag);
    program_free(&edited);
    playback_close(&playback);
    return ok;
}

bool simulate(const Subject *subject, const Candidate *candidate, const Machine *machine,
              const ProgramEdit *edit, Prediction *prediction, Diag *diag)
{
    Cache *cache = subject->has_identity ? subject->cache : NULL;
    Digest key = result_key(subject, candidate, machine, edit);
    if (load(cache, key, prediction, diag)) return true;
    Diag own = {0};
    bool ok = play(subject, candidate, machine, edit, prediction, &own);
    if (ok) store(cache, key, prediction, &own);
    diag_merge(diag, &own);
    diag_free(&own);
    return ok;
}
