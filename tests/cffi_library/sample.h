/* Both C and cffi's cdef read this, so it includes nothing. */

typedef enum { RED, GREEN = 5, BLUE } color;
enum level { LOW = -3, HIGH = 1 << 20 };
typedef struct { int x, y; } point;
typedef struct { double only; } boxed;
typedef struct { struct { short deep[1]; } inner; } nested_box;
struct mixed { char tag; double weight; short codes[3]; point at; int64_t serial; };
struct flags { unsigned ready : 1; int delta : 5; unsigned : 2; unsigned wide : 20; uint64_t huge : 40; _Bool last : 1; };
union number { int32_t whole; float real; uint8_t bytes[4]; };
struct tagged { int kind; union { int count; float ratio; }; struct { char first, second; }; };
struct text { int size; char data[]; };
typedef struct node { struct node *next; const char *name; int value; } node;
typedef int (*binary)(int, int);
struct operations { binary apply; void *context; };
typedef struct counter counter;

extern int calls;
extern const int limit;
extern point origin;
extern short squares[4];
extern const char *greeting;

int add3(int first, int second, int third);
unsigned negate(unsigned value);
int64_t widen(signed char small, unsigned short medium, int64_t large);
uint64_t largest(void);
double blend(float single, double whole);
long double halve(long double value);
double _Complex rotate(double _Complex value);
_Bool is_even(int value);
char next_letter(char letter);
color next_color(color from);
size_t wide_length(const wchar_t *text);

point move(point from, int by);
boxed twice(boxed value);
nested_box bump(nested_box value);
struct mixed make_mixed(int seed);
double weigh(struct mixed value);
union number from_real(float real);
int64_t sum_flags(const struct flags *flags);
void set_flags(struct flags *flags);
int sum_text(const struct text *text);
int sum_list(const node *first);
int sum(const int *values, size_t count);
void fill(unsigned char *bytes, size_t count, int first);
void copy(void *to, const void *from, size_t count);
const char *find(const char *text, int letter);
void remember(char *place);
char recall(int index, char replacement);
void divide(int dividend, int divisor, int *quotient, int *remainder);
int format(char *out, size_t room, const char *pattern, ...);
double total(int count, ...);

int fold(binary combine, const int *values, int count);
binary pick(int which);
int multiply(int left, int right);
int operate(struct operations *operations, int left, int right);
point twist(point (*change)(point, boxed, int64_t), point from);
void visit(void (*visitor)(void *), void *context);

counter *counter_new(void);
int counter_step(counter *self);
void counter_free(counter *self);
int live_counters(void);
int swap_errno(int value);
int is_constructed(void);
