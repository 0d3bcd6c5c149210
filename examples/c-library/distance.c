#include <stdlib.h>

/* The fewest insertions, deletions and changes of a byte that turn `a` into `b`; -1 if out of memory. */
int edit_distance(const char *a, int a_size, const char *b, int b_size) {
    int *row = calloc(b_size + 1, sizeof *row);
    if (!row) return -1;
    for (int j = 0; j <= b_size; j++) row[j] = j;
    for (int i = 0; i < a_size; i++) {
        int diagonal = row[0]++;
        for (int j = 0; j < b_size; j++) {
            int change = diagonal + (a[i] != b[j]);
            diagonal = row[j + 1];
            int gap = 1 + (row[j] < diagonal ? row[j] : diagonal);
            row[j + 1] = change < gap ? change : gap;
        }
    }
    int distance = row[b_size];
    free(row);
    return distance;
}
