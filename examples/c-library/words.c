#include <ctype.h>

struct word {
    const char *start;
    int length;
    int line;
};

typedef void (*visitor)(const struct word *word, void *context);

/* Calls `visit` for each run of letters in `text`, and gives their number. */
int scan_words(const char *text, visitor visit, void *context) {
    struct word word = {.line = 1};
    int count = 0;
    while (*text) {
        word.start = text;
        while (isalpha((unsigned char)*text)) text++;
        word.length = text - word.start;
        if (word.length) {
            visit(&word, context);
            count++;
        } else if (*text++ == '\n') {
            word.line++;
        }
    }
    return count;
}
