const assert = require("node:assert");
const test = require("node:test");
const { total, isEmpty } = require("./cart");

require("node:fs").writeFileSync("ran.log", "");
test("total", () => assert.strictEqual(total([2, 3]), 5));
test("isEmpty", () => assert.strictEqual(isEmpty([]), true));
