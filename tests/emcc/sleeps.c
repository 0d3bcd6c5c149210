#include <emscripten.h>
#include <stdio.h>

EM_JS(int, twice, (int number), { return 2 * number; });

__attribute__((noinline)) static int sum(int count) {
    if (count == 0) return 0;
    emscripten_sleep(1);
    return count + sum(count - 1);
}

int main(void) {
    int total = sum(5);
    printf("%d %d %d\n", total, twice(total), EM_ASM_INT({ return $0 + 1; }, total));
}
