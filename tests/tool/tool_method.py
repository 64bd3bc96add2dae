"""The comparison's arithmetic and reports, on a clock whose times are known."""

import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

sys.path.insert(0, str(Path(__file__).parents[2] / "bench"))

from comparison import Comparison
from library import Failure
from report import Report, summary_cells
from timing import REPLAYS, WallClock, race


class CountingClock(WallClock):
    def __init__(self):
        super().__init__(lambda: None)
        self.now = 0
        self.calls = []

    def side(self, microseconds):
        def run(number):
            self.now += microseconds
            self.calls.append((microseconds, number))

        return run

    def measure(self, replays):
        times = []
        for replay in replays:
            start = self.now
            replay()
            times.append(self.now - start)
        return times


def case(ours, peer):
    implementations = [{"name": "a", "us": ours}]
    return {"suite": "<s>", "case": "x|y", "us": ours, "peer_us": peer} | {
        "implementations": implementations
    }


class Method(unittest.TestCase):
    def test_sides_take_turns_and_inputs_rotate(self):
        clock = CountingClock()
        self.assertEqual(race(clock, [clock.side(2000), clock.side(3000)]), [2000, 3000])
        counted = clock.calls[-2 * REPLAYS :]
        self.assertEqual(counted, [(t, n % 4) for n in range(REPLAYS) for t in (2000, 3000)])

    def test_short_work_is_timed_by_the_call(self):
        clock = CountingClock()
        self.assertEqual(race(clock, [clock.side(5), clock.side(7)]), [5, 7])

    def test_a_wrong_result_gets_no_time_and_the_fastest_peer_counts(self):
        clock = CountingClock()

        def checked_run(measurement):
            if measurement["rank"] == 1:
                raise Failure("wrong")
            return clock.side(10)

        comparison = Comparison(clock, lambda name: None)
        for rank in range(2):
            comparison.enter({"implementation": f"i{rank}", "rank": rank, "error": ""}, checked_run)
        comparison.enter_peer("slow", clock.side(30))
        comparison.enter_peer("fast", clock.side(20))
        result = comparison.finish()
        self.assertEqual((result["us"], result["peer"], result["peer_us"]), (10, "fast", 20))
        self.assertEqual(result["implementations"][1], {"name": "i1", "rank": 1, "error": "wrong"})

    def test_a_suite_has_its_geometric_mean_worst_case_and_failures(self):
        cells = summary_cells("s", [case(1, 8), case(2, 1), {"case": "z", "error": "no"}])
        self.assertEqual(cells[:5], ["s", "3", "1", "2.00", "0.50"])

    def test_reports_keep_names_as_text(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "bench.json"
            Report(path).add(case(1, 2))
            Report.load(path).publish()
            self.assertIn("x\\|y", path.with_suffix(".md").read_text())
            self.assertIn("<s>", ElementTree.parse(path.with_suffix(".svg")).getroot().itertext())


if __name__ == "__main__":
    unittest.main()
