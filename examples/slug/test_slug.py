import unittest

from slug import slugify


class SlugTest(unittest.TestCase):
    def test_joins_words(self):
        self.assertEqual(slugify("hello big world"), "hello-big-world")

    def test_lowers_case(self):
        self.assertEqual(slugify("README"), "readme")

    def test_drops_punctuation(self):
        self.assertEqual(slugify("what, now?"), "what-now")
