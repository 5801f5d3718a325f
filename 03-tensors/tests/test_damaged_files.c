// Every cut of a sample. The arguments are the samples.
#include "file_support.h"

#include "base/random.h"

#include <string.h>

static char **samples;

TEST_WITH_FILE(every_cut_is_refused) {
    for (char **path = samples; *path; path++) {
        draft file = draft_of_file(*path);
        assert_non_null(open_draft(&file, 0));
        while (file.size-- > 0) {
            describe_case("%s cut to %zu bytes", *path, file.size);
            check_bad_draft(&file, 0, file.size == 0 ? "empty" : "cut short");
        }
    }
}

int main(int count, char **arguments) {
    samples = arguments + 1;
    return count < 2 || RUN_TESTS();
}
