/* Every kind of declaration that `--cffi` reads, in few bytes. */
#define JOIN(a, b) a##b
#define BIT(n) (JOIN(1, u) << (n))
#define MASK (BIT(3) | (sizeof(pair) > 1 ? (char)-'a' : ON))

typedef enum { OFF = -1, ON } state;
typedef struct { short x[2][3]; state on : 2; } pair;
struct node { struct node *next; union { double real; long long whole; }; int (*call)(pair, ...); char rest[]; };

const struct node *volatile first;
int errno;

static inline int peek(const char *text) { return *text; }
void *malloc(unsigned long size) { return (void *)first + size; }
void free(void *block) { first = block; }

int walk(const char *text, pair by) {
    int count = 0;
    for (const struct node *at = first; at; at = at->next) count += at->call(by, peek(text++));
    return count;
}
