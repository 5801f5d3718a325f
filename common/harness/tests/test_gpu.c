// The checker finds faults in arrays that live on a device, and in sums.
#include "base/testing.h"

#include "harness/workloads/gemm.h"
#include "harness/workloads/reduce.h"
#include "toy_stage.h"

static const gr_target TOY = {.stage = &toy_gpu_stage,
                              .device = {.name = "sim:0", .gpu = true, .emulated = true}};

typedef struct planted {
    const gr_workload *workload;
    const char *fault, *message;
} planted;

TEST(a_right_gpu_passes) {
    gr_error error = {0};
    toy_fault = "";
    if (!gr_gemm_workload.test(&TOY, &error) || !gr_reduce_workload.test(&TOY, &error))
        fail_msg("%s", error.message);
}

TEST(each_fault_is_named) {
    static const planted FAULTS[] = {
        {&gr_gemm_workload, "one too many", "wrote past the end of C on the device"},
        {&gr_gemm_workload, "one too early", "wrote before the start of C on the device"},
        {&gr_gemm_workload, "changes A", "changed its input A on the device"},
        {&gr_gemm_workload, "reads past B", "NaN or never written"},
        {&gr_gemm_workload, "reads C", "NaN or never written"},
        {&gr_gemm_workload, "writes nothing", "NaN or never written"},
        {&gr_gemm_workload, "works only once", "second run"},
        {&gr_gemm_workload, "is full", "the card is full"},
        {&gr_reduce_workload, "reads one more", "NaN or never written"},
        {&gr_reduce_workload, "assumes alignment", "1 past a cache line"},
        {&gr_reduce_workload, "forgets to clear", "NaN or never written"},
        {&gr_reduce_workload, "works only once", "NaN or never written"},
        {&gr_reduce_workload, "loses one of many", "20011 floats"},
        {&gr_reduce_workload, "truncates", "got 0, expected"},
        {&gr_reduce_workload, "copies half", "the copy differs"},
    };
    for (const planted *p = FAULTS; p < FAULTS + sizeof FAULTS / sizeof *FAULTS; p++) {
        gr_error error = {0};
        toy_fault = p->fault;
        if (p->workload->test(&TOY, &error))
            fail_msg("'%s' passed", p->fault);
        assert_contains(error.message, p->message);
    }
}
