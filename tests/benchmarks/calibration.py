"""Score `pb.diagnose`, or a peer, on repeated runs of chains with known answers."""

import argparse

from tests.benchmarks import chains, held_out_chains, scoring


def main():
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=scoring.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--held-out", action="store_true", help="the chains for a final check")
    parser.add_argument("--runs", type=int, default=200, help="repeats of each case")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", nargs="+", metavar="CASE")
    parser.add_argument(
        "--peer", action="store_true", help="MSER-5, ArviZ's MCSE and time-lagged components"
    )
    args = parser.parse_args()
    known = {case.name: case for case in (held_out_chains if args.held_out else chains).CASES}
    if unknown := set(args.cases or []) - set(known):
        parser.error(f"no such case: {', '.join(sorted(unknown))}; choose from {', '.join(known)}")
    if args.runs < 1:
        parser.error(f"--runs must be at least 1, got {args.runs}")

    cases = [known[name] for name in args.cases or known]
    rows = scoring.table(cases, args.runs, args.seed, use_peer=args.peer)
    print(scoring.markdown(rows.drop(columns="answerable"), "case"), end="\n\n")
    print(scoring.markdown(scoring.figures(rows).to_frame("value"), "figure"))


if __name__ == "__main__":
    main()
