"""Three tiny projects, as file name -> text. Their tests leave `ran.log` behind, as proof that they ran."""

IGNORE = {".gitignore": "ran.log\n__pycache__/\n.pytest_cache/\n/check\n*.o\n"}

PYTHON = IGNORE | {
    "stats.py": """\
def mean(values):
    return sum(values) / len(values)


def largest(values):
    return max(values)
""",
    "test_stats.py": """\
import unittest

from stats import largest, mean


class StatsTest(unittest.TestCase):
    def setUp(self):
        open("ran.log", "w").close()

    def test_mean(self):
        self.assertEqual(mean([1, 2, 6]), 3)

    def test_largest(self):
        self.assertEqual(largest([1, 6, 2]), 6)
""",
}

JAVASCRIPT = IGNORE | {
    "package.json": '{"name": "cart", "scripts": {"test": "node --test"}}\n',
    "cart.js": """\
exports.total = (prices) => prices.reduce((sum, price) => sum + price, 0);

exports.isEmpty = (prices) => prices.length === 0;
""",
    "cart.test.js": """\
const assert = require("node:assert");
const test = require("node:test");
const { total, isEmpty } = require("./cart");

require("node:fs").writeFileSync("ran.log", "");
test("total", () => assert.strictEqual(total([2, 3]), 5));
test("isEmpty", () => assert.strictEqual(isEmpty([]), true));
""",
}

C = IGNORE | {
    "Makefile": """\
sum.o: sum.c
\t$(CC) -c sum.c

test: sum.o
\t$(CC) -o check check.c sum.o && ./check
""",
    "sum.c": """\
int sum(const int *items, int count) {
    int total = 0;
    for (int i = 0; i < count; i++)
        total += items[i];
    return total;
}
""",
    "check.c": """\
#include <assert.h>
#include <stdio.h>

int sum(const int *items, int count);

int main(void) {
    fclose(fopen("ran.log", "w"));
    assert(sum((int[]){1, 2, 3}, 3) == 6);
    puts("1 test passed");
}
""",
}


def changed(files, name, old, new):
    assert files[name].count(old) == 1
    return files | {name: files[name].replace(old, new)}


def without(files, name):
    return {other: text for other, text in files.items() if other != name}
