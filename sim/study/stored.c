/* Keeps predictions in the cache. An entry is the Prediction, its instruction profiles, then each warning as
 * a doubt, a kind and a text. The strings end in NUL, and the kind is empty unless it is an assumption. Only
 * the build of regsim that wrote an entry has its key, so the layout is free to change. */
#include <string.h>

#include "study/pipeline.h"

Digest prediction_key(const Pipeline *pipeline, const Row *row, const ProgramEdit *edit)
{
    const Machine *machine = &pipeline->request->machine;
    Digest key = pipeline->subject->identity;
    digest_add_own_build(&key);
    digest_add_digest(&key, row->code);
    digest_add(&key, machine->values, sizeof machine->values);
    digest_add_text(&key, machine->name); /* warnings may quote it */
    digest_add_number(&key, pipeline->request->exact);
    digest_add(&key, &pipeline->request->effort, sizeof pipeline->request->effort);
    digest_add(&key, &pipeline->request->glance, sizeof pipeline->request->glance);
    digest_add_text(&key, edit ? edit->name : "");
    return key;
}

static void pack_warning(Buffer *entry, const char *text, const Assumptions *assumptions)
{
    Assumption assumption = {0};
    for (size_t i = 0; i < assumptions->count; i++)
        if (strcmp(assumptions->items[i].text, text) == 0) assumption = assumptions->items[i];
    const char *kind = assumption.kind ? assumption.kind : "";
    buffer_add(entry, &assumption.doubt, sizeof assumption.doubt);
    buffer_add(entry, kind, strlen(kind) + 1);
    buffer_add(entry, text, strlen(text) + 1);
}

static void unpack_warnings(const Buffer *entry, size_t at, Diag *diag)
{
    for (double doubt; at + sizeof doubt < entry->size;) {
        memcpy(&doubt, entry->data + at, sizeof doubt);
        const char *kind = entry->data + at + sizeof doubt;
        at += sizeof doubt + strlen(kind) + 1;
        if (at >= entry->size) return;
        const char *text = entry->data + at;
        at += strlen(text) + 1;
        if (*kind)
            diag_assume(diag, kind, doubt, "%s", text);
        else
            diag_warn(diag, "%s", text);
    }
}

void prediction_store(const Subject *subject, Digest key, const Prediction *prediction, const Diag *diag)
{
    if (!subject->has_identity) return;
    Buffer entry = {0};
    buffer_add(&entry, prediction, sizeof *prediction);
    buffer_add(&entry, prediction->insts, prediction->inst_count * sizeof *prediction->insts);
    for (size_t i = 0; i < diag->warnings.count; i++)
        pack_warning(&entry, diag->warnings.items[i], &diag->assumptions);
    cache_put(subject->cache, key, entry.data, entry.size);
    buffer_free(&entry);
}

static bool unpack_prediction(const Buffer *entry, Prediction *prediction, Diag *diag)
{
    Prediction stored;
    if (entry->size < sizeof stored) return false;
    memcpy(&stored, entry->data, sizeof stored);
    size_t profile_bytes = stored.inst_count * sizeof *stored.insts;
    if (entry->size - sizeof stored < profile_bytes) return false;
    *prediction = stored;
    prediction->insts = memcpy(xcalloc(profile_bytes, 1), entry->data + sizeof stored, profile_bytes);
    unpack_warnings(entry, sizeof stored + profile_bytes, diag);
    return true;
}

bool prediction_load(const Subject *subject, Digest key, Prediction *prediction, Diag *diag)
{
    Buffer entry = {0};
    bool found = subject->has_identity && cache_get(subject->cache, key, &entry) &&
                 unpack_prediction(&entry, prediction, diag);
    buffer_free(&entry);
    return found;
}
