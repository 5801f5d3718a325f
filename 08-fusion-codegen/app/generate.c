// `gradus generate`: continues one prompt, or with --chat replies to it.
#include "app/speaker.h"

void generate(session *s) {
    speaker self = {.s = s};
    if (s->chosen.chat && !s->chosen.prompt)
        misuse(s, "--chat needs a --prompt to reply to; `gradus chat` reads its messages");
    else if (open_speaker(&self, s->chosen.chat))
        speak(&self, s->chosen.prompt ? s->chosen.prompt : "");
}
