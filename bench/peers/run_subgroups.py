"""Time one search by pysubgroup or pysubdisc, in their own environment. It reads a job as JSON, and prints a result."""

import json
import sys
from time import perf_counter

import pandas as pd


def prepare_pysubgroup(frame, job):
    import pysubgroup as ps

    selectors = [ps.EqualitySelector(name, value) for name in job["nominal"] for value in frame[name].unique()]
    selectors += [ps.IntervalSelector(*interval) for interval in job["intervals"]]
    if job["label"] is None:
        target, quality, exact = ps.NumericTarget(job["target"]), ps.StandardQFNumeric(0.5), ps.DFSNumeric
    else:
        target, quality, exact = ps.BinaryTarget(job["target"], job["label"]), ps.WRAccQF(), ps.Apriori

    def run_search():
        task = ps.SubgroupDiscoveryTask(frame, target, selectors, quality, job["top"], job["depth"])
        results = (ps.BeamSearch(job["beam"]) if job["beam"] else exact()).execute(task)
        return [float(result[0]) for result in results.results]

    return run_search


def prepare_pysubdisc(frame, job):
    import pysubdisc

    table = pysubdisc.loadDataFrame(
        frame.astype({name: str for name in frame if name != job["target"] or job["label"] is not None})
    )

    def run_search():
        if job["label"] is None:
            run = pysubdisc.singleNumericTarget(table, job["target"])
            run.qualityMeasure = "MEAN_TEST"
        else:
            run = pysubdisc.singleNominalTarget(table, job["target"], str(job["label"]))
            run.qualityMeasure = "WRACC"
        run.searchDepth, run.maximumSubgroups, run.nrThreads = job["depth"], job["top"], 2
        run.searchStrategy, run.searchStrategyWidth = "BEAM" if job["beam"] else "DEPTH_FIRST", job["beam"] or 100
        run.qualityMeasureMinimum, run.minimumCoverage, run.maximumCoverageFraction = 0, 1, 1
        run.filterSubgroups = False
        run.run(verbose=False)
        return run.asDataFrame()["Quality"].tolist()

    return run_search


if __name__ == "__main__":
    job = json.load(sys.stdin)
    run_search = {"pysubgroup": prepare_pysubgroup, "pysubdisc": prepare_pysubdisc}[job["peer"]](
        pd.read_csv(job["file"]), job
    )
    times = []
    while len(times) < 10 and sum(times) < 1.5:
        start = perf_counter()
        qualities = run_search()
        times.append(perf_counter() - start)
    print(json.dumps([min(times), sorted(qualities, reverse=True)]))
