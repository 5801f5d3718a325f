// The choice of instruction set. It is made once per process, so each case runs in a child.
#include "base/testing.h"
#include "isa.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static gr_isa choice_with(const char *setting) {
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        if (setting)
            setenv("GRADUS_ISA", setting, 1);
        else
            unsetenv("GRADUS_ISA");
        _exit((int)gr_best_isa());
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return (gr_isa)WEXITSTATUS(status);
}

TEST(the_default_is_the_widest_supported) {
    gr_isa best = choice_with(NULL);
    assert_true(gr_isa_supported(best));
    for (gr_isa wider = best + 1; wider < GR_ISA_COUNT; wider++)
        assert_false(gr_isa_supported(wider));
}

TEST(the_variable_chooses_only_what_can_run) {
    gr_isa best = choice_with(NULL);
    for (gr_isa isa = GR_ISA_PORTABLE; isa < GR_ISA_COUNT; isa++)
        assert_int_equal(choice_with(gr_isa_name(isa)), gr_isa_supported(isa) ? isa : best);
    assert_int_equal(choice_with("PORTABLE"), GR_ISA_PORTABLE);
    assert_int_equal(choice_with(""), best);
    assert_int_equal(choice_with("sse9"), best);
}
