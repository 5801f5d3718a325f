// Training that is killed, or finds the disk full. Arguments: GRADUS PATTERN
#include "base/clock.h"
#include "base/random.h"
#include "program/program.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <unistd.h>

// Wide and short, so that a run spends much of its time in writing.
#define TRAIN "train --data samples/boats.csv --label kind --hidden 200,200 --batch 8 "

enum { KILLS = 100 };

TEST(a_hundred_kills_lose_nothing) {
    assert_int_equal(shell("mkdir killed"), 0);
    compute("losses", TRAIN "--steps 7 --out killed/model");
    compute("losses", TRAIN "--steps 14 --out killed/model --resume"); // all is compiled now
    double began = gr_seconds();
    compute("losses", TRAIN "--steps 21 --out killed/model --resume");
    double lifetime = gr_seconds() - began;

    gr_random random = {1};
    int steps = 21;
    for (int kills = 0; kills < KILLS;) {
        char words[256];
        snprintf(words, sizeof words, TRAIN "--steps %d --out killed/model --resume --device %s",
                 steps + 7, device);
        pid_t process = start(words);
        usleep((useconds_t)(1e6 * gr_random_uniform(&random, 0, 1.2 * lifetime)));
        kill(process, SIGKILL);
        finish(process);
        assert_true(last.status == 0 || last.status == -1);
        kills += last.status == -1;
        // Follows the machine's pace, so that the kills fall all over a run.
        lifetime *= last.status == 0 ? 0.9 : 1.01;

        finish(start("inspect killed/model"));
        assert_int_equal(last.status, 0);
        int saved = (int)json_integer_value(
            compute("first_step", TRAIN "--steps %d --out killed/model --resume", steps));
        assert_true(saved == steps || saved == steps + 7);
        steps = saved;
    }
    compute("losses", TRAIN "--steps %d --out killed/model --resume", steps + 7);
    compute("losses", TRAIN "--steps %d --out spared", steps + 7);
    assert_true(same_bytes("killed/model", "spared"));
    assert_true(same_bytes("killed/model.checkpoint", "spared.checkpoint"));
}

static bool write_setting(const char *path, const char *format, unsigned id) {
    FILE *file = fopen(path, "w");
    return file && (fprintf(file, format, id) > 0) + (fclose(file) == 0) == 2;
}

// In a namespace of this process's own, so that it needs no privilege and no one else sees it.
static bool mount_small_disk(const char *folder) {
    unsigned user = getuid(), group = getgid();
    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
           write_setting("/proc/self/setgroups", "deny", 0) &&
           write_setting("/proc/self/uid_map", "0 %u 1", user) &&
           write_setting("/proc/self/gid_map", "0 %u 1", group) &&
           mount("none", folder, "tmpfs", 0, "size=1m") == 0;
}

TEST(a_full_disk_keeps_the_last_checkpoint) {
    assert_int_equal(shell("mkdir disk"), 0);
    if (!mount_small_disk("disk")) {
        perror("skipped, since no small disk can be mounted");
        exit(GR_TEST_SKIPPED);
    }
    compute("losses", TRAIN "--steps 7 --out disk/model");
    assert_int_equal(shell("cp disk/model.checkpoint before && ls -A disk > listed"), 0);
    assert_fails(1, "cannot write 'disk/model.checkpoint': No space left on device",
                 TRAIN "--steps 14 --out disk/model --resume");
    assert_true(same_bytes("disk/model.checkpoint", "before"));
    assert_fails(1, "cannot write 'disk/model.c': No space left on device",
                 "export --model disk/model --format c --out disk/model.c");
    assert_int_equal(shell("ls -A disk | cmp - listed"), 0);

    // With no room for compiled kernels, it trains without them.
    assert_int_equal(shell("! cat /dev/zero > disk/filler 2> said"), 0);
    char command[PATH_MAX + 256];
    snprintf(command, sizeof command,
             "XDG_CACHE_HOME=\"$PWD/disk\" '%s' " TRAIN "--steps 7 --device %s > out 2> said",
             program, device);
    assert_int_equal(shell(command), 0);
    assert_contains(read_file("said", NULL), "without fusion, because cannot write in");
    assert_contains(read_file("said", NULL), "No space left on device");
    assert_int_equal(umount("disk"), 0);
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    device = "cpu";
    return test_in_scratch_folder(argv[1], __FILE__, argv[2]);
}
