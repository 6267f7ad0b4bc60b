#include <assert.h>
#include <stdio.h>

int sum(const int *items, int count);

int main(void) {
    fclose(fopen("ran.log", "w"));
    assert(sum((int[]){1, 2, 3}, 3) == 6);
    puts("1 test passed");
}
