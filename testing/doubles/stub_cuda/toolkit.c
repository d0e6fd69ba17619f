/* An NVRTC whose every image is 16 zeros, and a cuFFT that transforms nothing. */
#include <stdbool.h>
#include <stdio.h>

bool stub_fails(const char* call);
extern _Atomic long stub_live_objects;

char stub_last_program[2048]; /* the text that NVRTC was last given */

/* In both libraries, 2 is an error. */
static int make(const char* call)
{
    if (stub_fails(call))
        return 2;
    stub_live_objects++;
    return 0;
}

static int destroy(void)
{
    stub_live_objects--;
    return 0;
}

int cufftPlan1d(int* made) { return *made = 1, make(__func__); }
int cufftDestroy(void) { return destroy(); }

int nvrtcCreateProgram(void** made, const char* text)
{
    snprintf(stub_last_program, sizeof stub_last_program, "%s", text);
    return *made = stub_last_program, make(__func__);
}

/* No real one has this version, so the two never share a kernel in the cache. */
int nvrtcVersion(int* major, int* minor) { return *major = 13, *minor = 99, 0; }
int nvrtcDestroyProgram(void) { return destroy(); }
const char* nvrtcGetErrorString(void) { return "STUB_ERROR"; }
int nvrtcGetNumSupportedArchs(int* count) { return *count = 2, 0; }
int nvrtcGetSupportedArchs(int* archs) { return archs[0] = 75, archs[1] = 90, 0; }
int nvrtcGetPTXSize(void* program, size_t* bytes) { return *bytes = 16, 0; }
int nvrtcGetCUBINSize(void* program, size_t* bytes) { return *bytes = 16, 0; }
int nvrtcGetProgramLogSize(void* program, size_t* bytes) { return *bytes = 1, 0; }
