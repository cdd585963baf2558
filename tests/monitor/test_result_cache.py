"""When the monitor makes a diagnosis again, and which goes first."""

from webhook.monitor.diagnosis.result_cache import SETTLE_SECONDS, ResultCache


class Books:
    def __init__(self, first_delay=0, cost=0, preparing=0):
        self.now, self.asked, self._cost = 0, [], cost
        self._preparing = preparing
        self._cache = ResultCache(30, first_delay, lambda: self.now)

    def at(self, seconds, **versions):
        def answer(key):
            self.asked.append(key)
            self.now += self._cost
            return 1 / versions[key]

        def prepare():
            self.now += self._preparing
            return answer

        self.now = seconds
        return self._cache.update(versions, prepare)


def test_an_answer_is_made_again_once_it_is_old_or_a_change_has_settled():
    books = Books()
    assert books.at(0, a=1) == books.at(9, a=1) == books.at(10, a=2) == {"a": 1}
    assert books.at(10 + SETTLE_SECONDS, a=2) == books.at(40, a=2) == {"a": 0.5}
    assert len(books.asked) == 2
    books.at(50, a=2)
    assert len(books.asked) == 3
    assert books.at(51) == {}


def test_a_subject_that_keeps_changing_is_still_answered():
    books = Books(first_delay=SETTLE_SECONDS)
    answered = [bool(books.at(second, a=second + 1)) for second in range(SETTLE_SECONDS + 1)]
    assert answered == [False] * SETTLE_SECONDS + [True]


def test_costly_answers_take_turns_and_a_new_subject_goes_first():
    books, backlog = Books(cost=1), dict.fromkeys("abc", 1)
    books.at(0, **backlog)
    for second in (40, 42, 44, 46):
        books.at(second, **backlog, new=1)
    assert books.asked == ["a", "new", "b", "c", "a"]


def test_one_failure_leaves_the_other_answers():
    assert Books().at(0, bad=0, good=1) == {"good": 1}


def test_a_slow_preparation_takes_no_time_from_the_answers():
    assert len(Books(cost=0.1, preparing=5).at(0, a=1, b=1, c=1)) == 3


def test_a_slow_preparation_is_used_for_longer_but_only_for_awaited_answers():
    books, backlog = Books(cost=1, preparing=2), dict.fromkeys("abcdefg", 1)
    assert [len(books.at(second, **backlog)) for second in (0, 10)] == [5, 7]
    books.at(100, **backlog)
    assert len(books.asked) == 8


def test_a_change_goes_before_a_renewal():
    books = Books(cost=1)
    for second in (0, 2):
        books.at(second, old=1, changed=1)
    books.at(100, old=1, changed=2)
    assert books.asked == ["old", "changed", "changed"]
