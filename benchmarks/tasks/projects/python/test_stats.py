import unittest

from stats import largest, mean


class StatsTest(unittest.TestCase):
    def setUp(self):
        open("ran.log", "w").close()

    def test_mean(self):
        self.assertEqual(mean([1, 2, 6]), 3)

    def test_largest(self):
        self.assertEqual(largest([1, 6, 2]), 6)
