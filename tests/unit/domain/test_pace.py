from hypothesis import given, settings
from hypothesis import strategies as st

from issuelens.domain.effects.pace import Pace

PERSON, UNATTENDED = Pace(60, goes_first=True), Pace(60, goes_first=False)


def send(requests, times=()):
    """Each is a pace, a number of writes, and a pause before it. Returns when every write went out."""
    times, now = list(times), 10_000.0
    for pace, count, pause in requests:
        now += pause
        while not (booking := pace.book(times, now, count)).is_made:
            now += booking.waits[0] + 0.001
        times += [now + wait for wait in booking.waits]
    return times


def most_within(times, seconds):
    return next((n for n in range(len(times), 0, -1) if any(b - a < seconds for a, b in zip(times, times[n - 1 :]))), 0)  # noqa: B905


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(st.sampled_from([PERSON, UNATTENDED]), st.integers(1, 5), st.sampled_from([0, 0, 0, 1, 45])),
        min_size=200,
        max_size=220,
    )
)
def test_githubs_limits_always_hold(requests):
    times = send(requests)
    assert times == sorted(times)
    assert most_within(times, 60) <= 80 and most_within(times, 3600) <= 500 and most_within(times, 0.9) <= 41


def test_a_burst_goes_at_once_and_the_rest_a_second_apart():
    assert [each - 10_000 for each in send([(UNATTENDED, 43, 0)])] == [0] * 40 + [1, 2, 3]


def test_unattended_work_never_queues_ahead_of_a_person():
    busy = send([(UNATTENDED, 40, 0)])
    assert not UNATTENDED.book(busy, 10_000, 3).is_made
    assert PERSON.book(busy, 10_000, 3).is_made


def test_a_flood_leaves_people_part_of_the_hour():
    flood = send([(UNATTENDED, 4, 0)] * 100)
    later = flood[-1] + 120
    assert UNATTENDED.book(flood, later, 1).waits[0] > 2000
    assert PERSON.book(flood, later, 3).waits == (0, 0, 0)
