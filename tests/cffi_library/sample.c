#include <complex.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "sample.h"

#define BIT(n) (1u << (n))
#define VERSION(major, minor) ((major) * 100 + (minor))
#define LATER VERSION

/* test_with_oracle.py has native C work out each of these. */
#define M_PLAIN 42
#define M_NEGATIVE (-M_PLAIN / 5 + -7 % 4)
#define M_BITS (BIT(31) | BIT(2) | 010 | 0b1)
#define M_VERSION LATER(3, VERSION(0, 4))
#define M_WRAPS (0u - 1)
#define M_INVERTED (~0)
#define M_WIDE (UINT64_C(1) << 63)
#define M_SMALLEST INT64_MIN
#define M_CAST ((uint8_t)-1 + (short)0x18000)
#define M_SIZE (sizeof(point) * CHAR_BIT + sizeof(long long))
#define M_CHOICE (-1 < 1u ? 1 / 0 : BLUE > GREEN && !RED)
#define M_LETTERS ('a' + '\n' + '\x10' + '\101' + '\'')
#define M_ENUM ((color)BLUE)

#define NOT_FLOAT 1.5
#define NOT_TEXT "text"
#define NOT_POINTER ((void *)0)
#define NOT_ITSELF (NOT_ITSELF + 1)
#define NOT_KEPT 1
#undef NOT_KEPT

int calls;
const int limit = 99;
point origin = {3, 4};
short squares[4] = {0, 1, 4, 9};
const char *greeting = "hello";
enum level default_level = LOW;

int add3(int first, int second, int third) { return calls++, first + second + third; }
unsigned negate(unsigned value) { return -value; }
int64_t widen(signed char small, unsigned short medium, int64_t large) { return small + medium + large; }
uint64_t largest(void) { return UINT64_MAX; }
double blend(float single, double whole) { return single + whole; }
long double halve(long double value) { return value / 2; }
double _Complex rotate(double _Complex value) { return -cimag(value) + creal(value) * I; }
_Bool is_even(int value) { return value % 2 == 0; }
char next_letter(char letter) { return letter + 1; }
color next_color(color from) { return from == RED ? GREEN : from + 1; }
size_t wide_length(const wchar_t *text) { return wcslen(text); }

point move(point from, int by) { return from.x += by, from.y -= by, from; }
boxed twice(boxed value) { return (boxed){2 * value.only}; }
nested_box bump(nested_box value) { return value.inner.deep[0]--, value; }
struct mixed make_mixed(int seed) { return (struct mixed){'m', seed / 2.0, {1, -2, 3}, {seed, -seed}, -1}; }
double weigh(struct mixed value) { return value.tag + value.weight + value.codes[2] + value.at.y + value.serial; }
union number from_real(float real) { return (union number){.real = real}; }
int64_t sum_flags(const struct flags *f) { return f->ready + f->delta + f->wide + (int64_t)f->huge + f->last; }
void set_flags(struct flags *flags) { *flags = (struct flags){1, -16, 0xABCDE, 0xF012345678, 1}; }

int sum_text(const struct text *text) {
    int total = 0;
    for (int i = 0; i < text->size; i++) total += text->data[i];
    return total;
}

int sum_list(const node *first) { return first ? first->value + strlen(first->name) + sum_list(first->next) : 0; }
int sum(const int *values, size_t count) { return count ? values[0] + sum(values + 1, count - 1) : 0; }

void fill(unsigned char *bytes, size_t count, int first) {
    while (count--) *bytes++ = first++;
}

void copy(void *to, const void *from, size_t count) { memmove(to, from, count); }
const char *find(const char *text, int letter) { return strchr(text, letter); }

static char *remembered;
void remember(char *place) { remembered = place; }

char recall(int index, char replacement) {
    char old = remembered[index];
    if (replacement) remembered[index] = replacement;
    return old;
}

void divide(int dividend, int divisor, int *quotient, int *remainder) {
    *quotient = dividend / divisor;
    *remainder = dividend % divisor;
}

int format(char *out, size_t room, const char *pattern, ...) {
    va_list more;
    va_start(more, pattern);
    int length = vsnprintf(out, room, pattern, more);
    va_end(more);
    return length;
}

/* Takes `count` groups of a point, a boxed and an int. */
double total(int count, ...) {
    va_list more;
    va_start(more, count);
    double result = 0;
    while (count--) {
        result += va_arg(more, point).y;
        result += va_arg(more, boxed).only;
        result += va_arg(more, int);
    }
    va_end(more);
    return result;
}

int fold(binary combine, const int *values, int count) {
    int result = values[0];
    for (int i = 1; i < count; i++) result = combine(result, values[i]);
    return result;
}

static int lesser(int left, int right) { return left < right ? left : right; }
int multiply(int left, int right) { return left * right; }
binary pick(int which) { return which == 0 ? lesser : which == 1 ? multiply : NULL; }
int operate(struct operations *operations, int left, int right) { return operations->apply(left, right); }
point twist(point (*change)(point, boxed, int64_t), point from) { return change(from, (boxed){0.5}, -(1LL << 40)); }
void visit(void (*visitor)(void *), void *context) { visitor(context); }

struct counter { int count; };
static int live;
counter *counter_new(void) { return live++, calloc(1, sizeof(counter)); }
int counter_step(counter *self) { return ++self->count; }
void counter_free(counter *self) { live--, free(self); }
int live_counters(void) { return live; }

int swap_errno(int value) {
    int old = errno;
    errno = value;
    return old;
}

static volatile int constructed;
__attribute__((constructor)) static void construct(void) { constructed++; }
int is_constructed(void) { return constructed; }
