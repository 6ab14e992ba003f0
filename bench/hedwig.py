"""Hedwig beside py3plex's port, from the files to the rules. RULEALG_PY3PLEX is a Python with py3plex and rdflib."""

import json
import os
import subprocess

import rulealg as ra
from harness import ROOT, format_duration, format_ratio, get_data_path, print_heading, print_row, time_call


def main():
    print_heading(
        "Hedwig", "Data", "rulealg", "py3plex", "Times faster", "Best WRAcc by class", "Unpruned", "py3plex's"
    )
    for directory, file_name in (("finance", "data.n3"), ("cities", "Cities_clusters.csv")):
        paths = get_data_path(f"ontologies/{directory}/{file_name}"), get_data_path(f"ontologies/{directory}/ontology")

        def run_hedwig(paths=paths, **options):
            db, ontology = ra.read_hedwig(*paths)
            return ra.hedwig(db, ontology=ontology, **options)

        our_time, pruned = time_call(run_hedwig)
        command = [os.environ["RULEALG_PY3PLEX"], ROOT / "bench/peers/run_hedwig.py", *paths]
        peer_time, peer_qualities = json.loads(
            subprocess.check_output(command, stderr=subprocess.DEVNULL).splitlines()[-1]
        )
        labels = sorted(peer_qualities)
        qualities = [
            [result.for_target(label)[0].wracc for label in labels] for result in (pruned, run_hedwig(prune=False))
        ]
        texts = (
            ", ".join(f"{value:.3f}" for value in column) for column in (*qualities, map(peer_qualities.get, labels))
        )
        print_row(
            directory, format_duration(our_time), format_duration(peer_time), format_ratio(peer_time / our_time), *texts
        )
