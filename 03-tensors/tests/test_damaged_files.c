// Every cut of a sample, and seeded changes to its bytes. The arguments are the samples.
#include "file_support.h"

#include "base/random.h"

#include <string.h>

enum { MUTATIONS = 3000 };

static char **samples;

static void assert_files_fault(void) {
    gr_status status = gr_synchronize(context);
    assert_true(status == GR_FORMAT || status == GR_UNSUPPORTED);
    assert_refused(status, scratch);
}

static void every_cut_is_refused(void **state) {
    (void)state;
    for (char **path = samples; *path; path++) {
        draft file = draft_of_file(*path);
        assert_non_null(open_draft(&file, 0));
        while (file.size-- > 0) {
            describe_case("%s cut to %zu bytes", *path, file.size);
            check_bad_draft(&file, 0, file.size == 0 ? "empty" : "cut short");
        }
    }
}

static void read_items(const gr_metadata *value) {
    for (int64_t i = 0; i < gr_metadata_count(value); i++) {
        size_t length;
        double real;
        const char *text = gr_metadata_string(value, i, &length);
        const gr_metadata *inner = gr_metadata_array(value, i);
        assert_true(text ? strlen(text) <= length : inner || gr_metadata_real(value, i, &real));
        read_items(inner);
    }
}

// A file that opened has no surprise left: what it calls loadable loads, in the listed shape.
static void read_everything(gr_file *file) {
    for (int64_t i = 0; i < gr_file_key_count(file); i++)
        read_items(gr_file_metadata(file, gr_file_key(file, i)));
    for (int64_t i = 0; i < gr_file_count(file); i++) {
        gr_scope scope = gr_scope_begin(context);
        gr_tensor *tensor = gr_file_load(file, gr_file_name(file, i));
        if (gr_file_dtype(file, i, NULL)) {
            assert_ok(context);
            assert_shape(tensor, gr_file_shape(file, i));
        } else {
            assert_files_fault();
        }
        gr_scope_end(scope);
    }
}

static void mutate(draft *file, gr_random *random) {
    static const char telling[] = "\0\1\x08\x09\x7f\x80\xff"
                                  "019-,:'\"\\[]{}()";
    for (uint64_t changes = 1 + gr_random_below(random, 3); changes > 0; changes--) {
        uint8_t *byte = &file->bytes[gr_random_below(random, file->size)];
        uint64_t choice = gr_random_below(random, 2 * sizeof telling);
        *byte =
            choice < sizeof telling ? (uint8_t)telling[choice] : (uint8_t)gr_random_next(random);
    }
}

static void changed_bytes_load_or_are_refused(void **state) {
    (void)state;
    gr_random random = {1};
    for (char **path = samples; *path; path++) {
        const draft whole = draft_of_file(*path);
        int opened = 0;
        for (int trial = 0; trial < MUTATIONS; trial++) {
            describe_case("%s, mutation %d", *path, trial);
            draft changed = whole;
            mutate(&changed, &random);
            gr_file *file = open_draft(&changed, 0);
            opened += file != NULL;
            if (file)
                read_everything(file);
            else
                assert_files_fault();
            gr_file_close(file);
        }
        assert_in_range(opened, 1, MUTATIONS - 1);
    }
}

int main(int count, char **arguments) {
    samples = arguments + 1;
    const struct CMUnitTest tests[] = {
        TEST_WITH_FILE(every_cut_is_refused),
        TEST_WITH_FILE(changed_bytes_load_or_are_refused),
    };
    return count < 2 || cmocka_run_group_tests(tests, NULL, NULL);
}
