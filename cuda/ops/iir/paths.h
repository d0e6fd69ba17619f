/* The filter's two paths. Each runs one gd_iir_pass at a time. */
#ifndef GD_IIR_PATHS_H
#define GD_IIR_PATHS_H

#include "ops/iir/cascade.h"

typedef struct {
    bool is_scan; /* scan.cu, and else serial.cu */
    int threads;
    int lanes; /* neighbouring streams that neighbouring threads have */
} gd_iir_plan;

/* forced_method may be NULL, and then there is always a plan. Needs no GPU. */
gpudsp_status gd_iir_choose_plan(const gd_cascade* cascade,
                                 const char* forced_method,
                                 gd_iir_plan* plan,
                                 gd_program* program);

typedef struct gd_iir_scanner gd_iir_scanner;

/* For a scan. `form` is the cascade's delta form. */
gpudsp_status gd_iir_scanner_create(gd_stream* stream,
                                    const gd_cascade* cascade,
                                    const gd_cascade_form* form,
                                    const gd_iir_plan* plan,
                                    const gd_program* program,
                                    gd_iir_scanner** made);
gpudsp_status gd_iir_scanner_run(gd_iir_scanner* scanner, const gd_iir_pass* pass);

/* Queues a pass of the direct form on a device that is no GPU. */
gpudsp_status
gd_iir_cpu_run(gpudsp_queue* queue, const gd_cascade* cascade, gd_iir_pass pass);

#endif
