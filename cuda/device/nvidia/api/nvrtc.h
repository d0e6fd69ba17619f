/* What we call of NVRTC. cuda.h, beside this file, says why it is declared here. */
#ifndef GD_DEVICE_NVIDIA_API_NVRTC_H
#define GD_DEVICE_NVIDIA_API_NVRTC_H

#include <stddef.h>

typedef struct gd_nvrtc_program* nvrtcProgram;
typedef enum { NVRTC_SUCCESS = 0 } nvrtcResult;

const char* nvrtcGetErrorString(nvrtcResult result);
nvrtcResult nvrtcVersion(int* major, int* minor);
nvrtcResult nvrtcGetNumSupportedArchs(int* count);
nvrtcResult nvrtcGetSupportedArchs(int* archs);

nvrtcResult nvrtcCreateProgram(nvrtcProgram* made,
                               const char* text,
                               const char* name,
                               int n_headers,
                               const char* const* header_texts,
                               const char* const* header_names);
nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program);
nvrtcResult
nvrtcCompileProgram(nvrtcProgram program, int n_options, const char* const* options);

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* bytes);
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log);
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* bytes);
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin);
nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t* bytes);
nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* ptx);

#endif
