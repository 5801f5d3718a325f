// Chats with a model: `08-chat MODEL`, where MODEL is a Hugging Face folder or a GGUF file.
#include <gradus/generate.h>

#include <stdio.h>
#include <string.h>

static bool print_piece(const gr_text_piece *piece, void *stream) {
    for (const char *c = piece->text; *c; c++) // but no escape, which a terminal would obey
        fputc(*c == '\033' ? '?' : *c, stream);
    return fflush(stream) == 0;
}

int main(int argc, char **argv) {
    gr_context *context = gr_open("fused");
    gr_language_model *model = gr_language_model_open(context, argc > 1 ? argv[1] : "smollm2");
    gr_generation_config config = gr_generation_config_of(model);
    config.streamer = print_piece;
    config.user = stdout;
    gr_chat *chat = gr_chat_create(model, &config);

    for (char line[4096]; gr_synchronize(context) == GR_OK && fgets(line, sizeof line, stdin);) {
        line[strcspn(line, "\r\n")] = 0;
        gr_chat_reply(chat, line);
        putchar('\n');
    }
    bool failed = gr_synchronize(context) != GR_OK;
    fprintf(stderr, "%s%s", gr_error_message(context), failed ? "\n" : "");
    gr_close(context);
    return failed;
}
