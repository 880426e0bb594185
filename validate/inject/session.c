#include <pthread.h>
#include <stdio.h>

#include "validate/inject/inject.h"

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
InjectedSession injected;

void session_take(void)
{
    pthread_mutex_lock(&turn);
}

void session_release(void)
{
    pthread_mutex_unlock(&turn);
}

void tell_user(Diag *diag, const char *consequence)
{
    fprintf(stderr, "regsim: %s; %s\n", diag_message(diag), consequence);
    diag_free(diag);
}

static bool open_recorder(Diag *diag)
{
    CUdevice device = 0;
    char name[256] = "an unnamed GPU";
    int major = 0, minor = 0;
    cuCtxGetDevice(&device);
    cuDeviceGetName(name, sizeof name, device);
    cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    injected.arch = (unsigned)(10 * major + minor);
    injected.recorder = recorder_open(&injected.options, (RecordedDevice){name, injected.arch, true}, diag);
    return injected.recorder != NULL;
}

bool session_goes_on(bool succeeded)
{
    if (!succeeded) tell_user(&injected.diag, "the recording ends here");
    injected.has_stopped |= !succeeded;
    return succeeded;
}

bool session_is_recording(void)
{
    return !injected.has_stopped && (injected.recorder || session_goes_on(open_recorder(&injected.diag)));
}

void session_note(const char *text)
{
    if (session_is_recording()) session_goes_on(recorder_add_note(injected.recorder, text, &injected.diag));
}
