// The GPT example's reader gives the same tokens however a text was saved, or says what is wrong.
#include "base/testing.h"

#include "../examples/corpus.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct saved {
    const char *bytes;
    size_t size;
    const char *message; // a part of the error, if there is to be one
    const char *encoding;
} saved;

#define BYTES(literal) .bytes = (literal), .size = sizeof(literal) - 1

static bool read_saved(const saved *file, corpus *text, gr_error *error) {
    char path[] = "corpus-XXXXXX";
    int descriptor = mkstemp(path);
    assert_int_equal(write(descriptor, file->bytes, file->size), file->size);
    close(descriptor);
    bool ok = corpus_read(text, path, file->encoding, error);
    unlink(path);
    return ok;
}

TEST(every_way_of_saving_gives_the_same_tokens) {
    static const saved FILES[] = {
        {BYTES("é€\n😀é\n")},
        {BYTES("é€\n😀é")},
        {BYTES("é€\n😀é\n\n\n")},
        {BYTES("é€\r😀é\r")},
        {BYTES("é€\r\n😀é\r\n\x1A")},
        {BYTES("\xEF\xBB\xBFé€\r\n😀é\r\n")},
        {BYTES("\xFF\xFE\xE9\0\xAC\x20\r\0\n\0\x3D\xD8\0\xDE\xE9\0")},
        {BYTES("\xFE\xFF\0\xE9\x20\xAC\0\n\xD8\x3D\xDE\0\0\xE9")},
        {BYTES("\xFF\xFE\0\0\xE9\0\0\0\xAC\x20\0\0\n\0\0\0\0\xF6\x01\0\xE9\0\0\0"),
         .encoding = "UTF-32"},
    };
    static const int32_t TOKENS[] = {0, 1, 2, 3, 0, 2};
    static const character ALPHABET[] = {{"é", 2}, {"€", 1}, {"\n", 2}, {"😀", 1}};
    for (size_t i = 0; i < GR_COUNT(FILES); i++) {
        corpus text;
        gr_error error = {0};
        if (!read_saved(&FILES[i], &text, &error))
            fail_msg("file %zu: %s", i, error.message);
        assert_int_equal(text.length, GR_COUNT(TOKENS));
        assert_memory_equal(text.tokens, TOKENS, sizeof TOKENS);
        assert_int_equal(text.alphabet_size, GR_COUNT(ALPHABET));
        for (size_t c = 0; c < GR_COUNT(ALPHABET); c++) {
            assert_string_equal(text.alphabet[c].utf8, ALPHABET[c].utf8);
            assert_int_equal(text.alphabet[c].uses, ALPHABET[c].uses);
        }
        corpus_free(&text);
    }
}

TEST(what_is_not_text_is_refused) {
    static const saved FILES[] = {
        {BYTES(""), .message = "it is empty"},
        {BYTES("\xEF\xBB\xBF\r\n"), .message = "it is empty"},
        {BYTES("\xFF\xFE"), .message = "it is empty"},
        {BYTES("one\r\ncaf\xE9\r\n"), .message = "line 2 is not UTF-8 text; name its encoding"},
        {BYTES("cut \xE2\x82"), .message = "line 1 is not UTF-8"},
        {BYTES("h\0i\0"), .message = "--encoding"}, // UTF-16 with no mark
        {BYTES("\xFF\xFEh\0i"), .message = "line 1 is not UTF-16"},
        {BYTES("a\n\033[2J"), .message = "line 2: byte 0x1B is a control code"},
    };
    for (size_t i = 0; i < GR_COUNT(FILES); i++) {
        corpus text;
        gr_error error = {0};
        assert_false(read_saved(&FILES[i], &text, &error));
        assert_contains(error.message, "corpus-");
        assert_contains(error.message, FILES[i].message);
        corpus_free(&text);
    }
}
