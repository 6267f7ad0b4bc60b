sum.o: sum.c
	$(CC) -c sum.c

test: sum.o
	$(CC) -o check check.c sum.o && ./check
