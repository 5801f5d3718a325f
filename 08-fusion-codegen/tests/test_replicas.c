// `gradus train` and `finetune` on several devices or processes, against the same on one.
#include "probe.h"
#include "program/program.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRAIN "train --data samples/boats.csv --label kind --hidden 12 --lr 0.03 "
#define FINETUNE "finetune --model samples/tiny-gpt2 --text samples/text.txt --context 8 "

static const char *devices, *mpirun = "";
static char first_device[32];
static size_t replicas = 1;

static void alone(void) {
    launcher = "", device = first_device;
}

static void together(void) {
    launcher = mpirun, device = devices;
}

static const char *field_of(size_t replica, const char *key) {
    return json_string_value(
        json_object_get(json_array_get(json_object_get(last.json, "replicas"), replica), key));
}

static void compare(const char *command) {
    alone();
    json_t *expected = compute("losses", "%s", command);
    together();
    assert_numbers(compute("losses", "%s", command), expected, 0, 1e-5);
    assert_int_equal(json_array_size(json_object_get(last.json, "replicas")), replicas);
    for (size_t i = 0; i < replicas; i++)
        for (size_t j = 0; j < i; j++)
            if (strncmp(field_of(i, "device"), field_of(j, "device"), 3) == 0)
                assert_string_equal(field_of(i, "weights"), field_of(j, "weights"));
    assert_null(strstr(last.errors, "gpusim: "));
    assert_null(strstr(strstr(last.errors, "step 5/5") + 1, "step 5/5"));
}

// The 48 rows end in a batch of 1, or of 14.
TEST(any_batch_gives_one_device_s_losses) {
    compare(TRAIN "--steps 5 --batch 47");
    char weights[32];
    snprintf(weights, sizeof weights, "%s", field_of(0, "weights"));
    compare(TRAIN "--steps 5 --batch 17");
    assert_string_not_equal(weights, field_of(0, "weights"));
}

TEST(any_fine_tuning_does_too) {
    compare(FINETUNE "--steps 5 --batch 3");
    compare(FINETUNE "--steps 5 --batch 2 --lora-rank 0");
}

TEST(any_checkpoint_resumes_on_another_number) {
    alone();
    json_t *expected = compute("losses", TRAIN "--batch 17 --steps 8");
    compute("losses", TRAIN "--batch 17 --steps 2 --out from_one");
    together();
    compute("losses", TRAIN "--batch 17 --steps 2 --out from_many");
    assert_numbers(compute("losses", TRAIN "--batch 17 --steps 8 --out from_one --resume"),
                   expected, 2, 1e-5);
    alone();
    assert_numbers(compute("losses", TRAIN "--batch 17 --steps 8 --out from_many --resume"),
                   expected, 2, 1e-5);
}

TEST(a_failure_is_reported_once) {
    together();
    assert_fails(1, "absent.csv", "train --data absent.csv");
    assert_null(strstr(strstr(last.errors, "gradus: ") + 1, "gradus: "));
    assert_fails(1, "cannot write 'none/model'", TRAIN "--out none/model --device cpu,cpu");
    assert_fails(1, "the loss became NaN", TRAIN "--lr 1e30 --device cpu,cpu");
    assert_fails(1, "unknown device \"\"", TRAIN "--device cpu,");
    assert_fails(2, "only train and finetune take several", "emit x --device cpu,cpu");
    assert_null(strstr(strstr(last.errors, "only train") + 1, "only train"));
    device = "cpu";
    compute("source", "emit x"); // whose JSON would not parse if it came twice
}

// ---- Long runs that are cut short

static void wait_for(const char *path) {
    for (int tries = 0; access(path, F_OK) != 0; tries++) {
        assert_in_range(tries, 0, 30000);
        usleep(10000);
    }
}

// Fails, and ends the job, if that has not ended by itself within 30 s.
static void finish_in_time(pid_t process) {
    siginfo_t ended = {0};
    for (int tries = 0; tries < 3000 && ended.si_pid == 0; tries++) {
        waitid(P_PID, (id_t)process, &ended, WEXITED | WNOHANG | WNOWAIT);
        usleep(10000);
    }
    kill(process, SIGTERM);
    finish(process);
    assert_int_equal(ended.si_pid, process);
    assert_int_not_equal(last.status, 0);
}

static pid_t start_endless(const char *out) {
    static char prefix[512];
    char words[256];
    snprintf(prefix, sizeof prefix, "%s sh -c echo~$$~>pid$OMPI_COMM_WORLD_RANK;exec~\"$@\" sh",
             mpirun);
    snprintf(words, sizeof words, TRAIN "--steps 2000000000 --out %s --device %s", out, devices);
    launcher = prefix;
    pid_t process = start(words);
    wait_for(out);
    return process;
}

static void signal_one_process(int number) {
    kill((pid_t)strtol(read_file(*mpirun ? "pid1" : "pid", NULL), NULL, 10), number);
}

static void assert_resumes(const char *out) {
    alone();
    assert_true(
        json_integer_value(compute("first_step", TRAIN "--steps 1 --out %s --resume", out)) > 0);
}

TEST(ctrl_c_for_one_stops_all_at_the_same_step) {
    pid_t process = start_endless("stopped");
    signal_one_process(SIGINT);
    finish_in_time(process);
    const char *said = strstr(last.errors, "interrupted after step ");
    assert_non_null(said);
    long step = strtol(said + strlen("interrupted after step "), NULL, 10);
    assert_resumes("stopped");
    assert_int_equal(json_integer_value(json_object_get(last.json, "first_step")), step);
}

TEST(mpi_a_killed_rank_ends_the_job) {
    pid_t process = start_endless("killed");
    signal_one_process(SIGKILL);
    finish_in_time(process);
    assert_contains(last.errors, "rank 1");
    assert_resumes("killed");
}

TEST(mpi_ranks_with_other_data_are_refused) {
    char prefix[512];
    snprintf(prefix, sizeof prefix, "%s sh -c exec~\"$@\"~--seed~$OMPI_COMM_WORLD_RANK sh", mpirun);
    launcher = prefix;
    assert_fails(1, "gradus: rank 1: it has 5 steps with --batch 128 --seed 1", TRAIN "--steps 5");

    alone();
    compute("losses", FINETUNE "--steps 0 --merge --out base0");
    compute("losses", FINETUNE "--steps 2 --merge --out base1");
    snprintf(prefix, sizeof prefix, "%s sh -c exec~\"$@\"~--model~base$OMPI_COMM_WORLD_RANK sh",
             mpirun);
    launcher = prefix;
    assert_fails(1, "rank 1: its --model has other weights than rank 0's", FINETUNE "--steps 1");
}

// It has room for the weights, and not for a step.
TEST(gpusim_that_runs_out_of_memory_ends_the_job) {
    alone();
    device = "cpu";
    compute("losses", TRAIN "--hidden 3000 --steps 2 --out small");
    assert_int_equal(shell("cp small.checkpoint before"), 0);
    launcher = "env GPUSIM_MEMORY=500K";
    finish_in_time(start(TRAIN "--hidden 3000 --out small --resume --device cpu,gpusim:0"));
    assert_contains(last.errors, "2 replicas");
    assert_contains(last.errors, "gradus: gpusim:0 failed: gpusim:0 is out of memory");
    assert_true(same_bytes("small.checkpoint", "before"));
}

TEST(missing_mpi_is_refused_under_mpirun) {
    together();
    assert_fails(1, "this build has no MPI, so the 2 processes would each", TRAIN "--out twice");
    launcher = "env PMIX_RANK=0"; // from a launcher that tells only MPI how many there are
    assert_fails(1, "this build has no MPI, so the processes would each", TRAIN "--out twice");
    assert_int_equal(access("twice", F_OK), -1);
}

// ---- What launchers do unasked

#define SLURM "env SLURM_JOB_ID=7 SLURM_NTASKS=4 "

TEST(slurm_tasks_never_train_alone_unnoticed) {
    device = "cpu";
    const char *const tasks[] = {SLURM "SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0",
                                 SLURM "SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=3",
                                 "env SLURM_NTASKS=4 SLURM_PROCID=0"};
    for (size_t i = 0; i < GR_COUNT(tasks); i++) {
        launcher = tasks[i];
        assert_fails(1, "srun has started 4 tasks without MPI", TRAIN "--out lonely");
        compute("source", "emit x");
    }
    assert_int_equal(access("lonely", F_OK), -1);

    launcher = SLURM "SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1 SLURM_PROCID=0"; // srun -n 1
    compute("losses", TRAIN "--steps 1");
    assert_null(strstr(last.errors, "alone"));
    launcher = SLURM "SLURM_PROCID=0"; // a batch script
    compute("losses", TRAIN "--steps 1");
    assert_contains(last.errors, "trains alone, though Slurm has granted 4 tasks");
}

static int cores_of(pid_t process) {
    cpu_set_t cores;
    assert_int_equal(sched_getaffinity(process, sizeof cores, &cores), 0);
    return CPU_COUNT(&cores);
}

// The rank is a script, whose child trains. Both start with the same binding.
static void count_cores(const char *options, int *granted, int *used) {
    static char prefix[512];
    snprintf(prefix, sizeof prefix, "%s %s sh -c \"$@\"&echo~$$~$!~>pids;wait sh", mpirun, options);
    launcher = prefix;
    pid_t process = start(TRAIN "--steps 2000000000 --device cpu");
    for (int tries = 0; !strstr(read_file("errors", NULL), "there is no --out"); tries++) {
        assert_in_range(tries, 0, 30000);
        usleep(10000);
    }
    char *rest;
    *granted = cores_of((pid_t)strtol(read_file("pids", NULL), &rest, 10));
    pid_t trainer = (pid_t)strtol(rest, NULL, 10);
    *used = cores_of(trainer);
    kill(trainer, SIGKILL);
    finish(process);
}

TEST(binding_is_undone_unless_it_was_asked_for) {
    int granted, used;
    count_cores("", &granted, &used);
    if (granted >= cores_of(0)) {
        fputs("skipped, since mpirun has withheld no core here\n", stderr);
        exit(GR_TEST_SKIPPED);
    }
    assert_int_equal(used, cores_of(0));
    assert_null(strstr(last.errors, "is bound"));
    count_cores("--bind-to core", &granted, &used);
    assert_int_equal(used, granted);
    if (used <= 2)
        assert_contains(last.errors, "each rank is bound to one or two cores");
}

int main(int argc, char **argv) {
    if (argc != 4 && argc != 5) {
        fprintf(stderr, "usage: %s GRADUS DEVICE[,DEVICE]... PATTERN[,PATTERN]... [MPIRUN]\n",
                argv[0]);
        return 2;
    }
    devices = argv[2];
    snprintf(first_device, sizeof first_device, "%.*s", (int)strcspn(devices, ","), devices);
    for (const char *comma = devices; (comma = strchr(comma, ',')); comma++)
        replicas++;
    const char *ranks = argc > 4 ? strstr(mpirun = argv[4], " -n ") : NULL;
    replicas *= ranks ? strtoul(ranks + strlen(" -n "), NULL, 10) : 1;
    probe found = probe_device(first_device);
    return found.exit_status ? found.exit_status
                             : test_in_scratch_folder(argv[1], __FILE__, argv[3]);
}
