// `gradus chat`: each line of standard input is a message, and gets a reply.
#include "app/speaker.h"

#include "base/alloc.h"
#include "base/string_buffer.h"
#include "base/text.h"
#include "base/text_file.h"
#include "tensor/call.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_LINE = 8 << 20 };

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

typedef struct input {
    bool is_typed;
    char *whole;      // NULL, or all of the input, if it was read at once
    const char *rest; // of that
    gr_string_buffer line;
    long number; // of the line
} input;

// A file is read as any other text is, in whatever encoding. A pipe may be waiting for each reply.
static bool open_input(session *s, input *in) {
    struct stat status;
    size_t length;
    in->is_typed = isatty(STDIN_FILENO);
    if (in->is_typed && s->chosen.encoding)
        return misuse(s, "--encoding is for a file or a pipe; a terminal must be in UTF-8");
    if (s->chosen.encoding || (fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode)))
        in->rest = in->whole = gr_read_text("/dev/stdin", s->chosen.encoding, &length, s->error);
    return gr_ok(s->context);
}

static int next_byte(input *in) {
    return !in->whole ? getchar() : *in->rest ? (unsigned char)*in->rest++ : EOF;
}

// The next line without its end. NULL at the end of the input, or after a failure.
static const char *read_line(session *s, input *in) {
    gr_string_buffer *line = &in->line;
    if (in->is_typed)
        fputs("> ", stderr);
    gr_string_clear(line);
    in->number++;
    int byte = 0;
    while (!line->failed && line->size <= LONGEST_LINE && (byte = next_byte(in)) != EOF &&
           byte != '\n')
        gr_string_append(line, &(char){(char)byte}, 1);
    if (ferror(stdin))
        gr_fail(s->error, GR_IO, "cannot read standard input: %s", strerror(errno));
    else if (line->size > LONGEST_LINE)
        gr_fail(s->error, GR_INVALID, "line %ld is longer than 8 MiB", in->number);
    else if (gr_string_ok(line, s->error) && gr_valid_length(line->text) < line->size)
        gr_fail(s->error, GR_INVALID, "line %ld is not UTF-8 text%s", in->number,
                in->is_typed ? "" : "; name its --encoding");
    if (!gr_ok(s->context) || (byte == EOF && line->size == 0))
        return NULL;
    if (line->size > 0 && line->text[line->size - 1] == '\r')
        line->text[--line->size] = 0;
    size_t mark = strlen(BYTE_ORDER_MARK);
    return line->text + (in->number == 1 && !strncmp(line->text, BYTE_ORDER_MARK, mark) ? mark : 0);
}

static volatile sig_atomic_t interrupted;

static void note_interruption(__attribute__((unused)) int number) {
    interrupted = true;
}

// Ctrl-C ends the reply. Between replies it ends the program, as usual.
static void answer(speaker *self, const char *message) {
    struct sigaction action = {.sa_handler = note_interruption, .sa_flags = SA_RESTART}, usual;
    interrupted = false;
    sigaction(SIGINT, &action, &usual);
    speak(self, message);
    sigaction(SIGINT, &usual, NULL);
}

// Someone at a terminal keeps the conversation, and can try another message. A script must not go
// on as if nothing had happened.
static bool may_go_on(session *s, const input *in) {
    if (in->is_typed && gr_status_of(s->context) == GR_INVALID) {
        say(s, "gradus: %s", gr_cause_in(gr_make_printable(s->error->message)));
        gr_clear_error(s->context);
    } else if (!in->is_typed && interrupted) {
        gr_fail(s->error, GR_INVALID, "interrupted");
    }
    return gr_ok(s->context) && !ferror(stdout);
}

static void converse(speaker *self, input *in) {
    session *s = self->s;
    if (in->is_typed)
        say(s, "Type a message. Ctrl-C ends a reply, and Ctrl-D the chat.");
    if (s->chosen.prompt)
        answer(self, s->chosen.prompt);
    while (may_go_on(s, in)) {
        const char *message = read_line(s, in);
        if (!message && gr_ok(s->context))
            break;
        if (message && message[strspn(message, " \t")])
            answer(self, message);
    }
    if (in->is_typed)
        fputc('\n', stderr);
}

void chat(session *s) {
    speaker self = {.s = s, .must_stop = &interrupted};
    input in = {0};
    if (open_input(s, &in) && open_speaker(&self, true))
        converse(&self, &in);
    gr_free(in.whole);
    gr_string_free(&in.line);
}
